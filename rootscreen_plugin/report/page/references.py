"""The works that a methods paragraph may cite, keyed by their in-text citation."""

REFERENCES = {
    "Aitchison and Ho 1989": "Aitchison J, Ho CH (1989). The multivariate Poisson-log normal "
    "distribution. Biometrika 76, 643–653.",
    "Benjamini et al. 2006": "Benjamini Y, Krieger AM, Yekutieli D (2006). Adaptive linear "
    "step-up procedures that control the false discovery rate. Biometrika 93, 491–507.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289–300.",
    "Canonaco 2025": "Canonaco F (2025). Roots screening: one shot identification of root nodes in "
    "LiNGAM models.",
    "Chen and Chen 2008": "Chen J, Chen Z (2008). Extended Bayesian information criteria for model "
    "selection with large model spaces. Biometrika 95, 759–771.",
    "Devlin and Roeder 1999": "Devlin B, Roeder K (1999). Genomic control for association studies. "
    "Biometrics 55, 997–1004.",
    "Hoyer et al. 2009": "Hoyer PO, Janzing D, Mooij JM, Peters J, Schölkopf B (2009). Nonlinear "
    "causal discovery with additive noise models. Advances in Neural Information Processing "
    "Systems 21, 689–696.",
    "Hyvärinen and Smith 2013": "Hyvärinen A, Smith SM (2013). Pairwise likelihood ratios for "
    "estimation of non-Gaussian structural equation models. Journal of Machine Learning Research "
    "14, 111–152.",
    "Hyvärinen et al. 2010": "Hyvärinen A, Zhang K, Shimizu S, Hoyer PO (2010). Estimation of a "
    "structural vector autoregression model using non-Gaussianity. Journal of Machine Learning "
    "Research 11, 1709–1731.",
    "Lee et al. 2016": "Lee JD, Sun DL, Sun Y, Taylor JE (2016). Exact post-selection inference, "
    "with application to the lasso. Annals of Statistics 44, 907–927.",
    "Meinshausen and Bühlmann 2010": "Meinshausen N, Bühlmann P (2010). Stability selection. "
    "Journal of the Royal Statistical Society B 72, 417–473.",
    "Shimizu et al. 2006": "Shimizu S, Hoyer PO, Hyvärinen A, Kerminen A (2006). A linear "
    "non-Gaussian acyclic model for causal discovery. Journal of Machine Learning Research 7, "
    "2003–2030.",
    "Shimizu et al. 2011": "Shimizu S, Inazumi T, Sogawa Y, Hyvärinen A, Kawahara Y, Washio T, "
    "Hoyer PO, Bollen K (2011). DirectLiNGAM: a direct method for learning a linear non-Gaussian "
    "structural equation model. Journal of Machine Learning Research 12, 1225–1248.",
    "Simes 1986": "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of "
    "significance. Biometrika 73, 751–754.",
    "Welch 1951": "Welch BL (1951). On the comparison of several mean values: an alternative "
    "approach. Biometrika 38, 330–336.",
    "Zou 2006": "Zou H (2006). The adaptive lasso and its oracle properties. Journal of the "
    "American Statistical Association 101, 1418–1429.",
}
