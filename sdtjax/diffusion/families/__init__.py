"""Diffusion models as families that `Model` can fit."""
