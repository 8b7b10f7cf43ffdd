"""Corrections for outliers, latent factors, clusters and dependent samples."""
