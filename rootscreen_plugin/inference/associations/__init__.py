"""Tests of covariates, outcomes and pairs between tables, and their edges in the network."""
