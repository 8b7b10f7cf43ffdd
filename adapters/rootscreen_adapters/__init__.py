"""Adapters for other frameworks, one module per host. Importing this package imports no host."""
