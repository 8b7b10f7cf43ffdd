"""Gibbs sampling of the latent values behind counts and censored cells."""
