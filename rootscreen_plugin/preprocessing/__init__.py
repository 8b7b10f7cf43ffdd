"""Table-to-table steps that precede a fit. `pipeline` runs them in order.

The observation model, or what a cell says about its true value: `missing`, `limits`, `filters`,
`abundances`, `reads`, `libraries`, `observations` and `log_ratios`.

The study design, or how rows and columns relate: `roles`, `levels`, `scale`, `design`,
`design_detection`, `feasibility`, `outliers`, `adjustment`, `autocorrelation`, `row_dependence`,
`lags` and `knowledge`.
"""
