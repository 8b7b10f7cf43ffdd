"""Compiled kernels, linear algebra and thread pools."""
