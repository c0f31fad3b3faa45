"""Numerical building blocks, in JAX alone."""
