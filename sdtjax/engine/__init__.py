"""Estimation for any family. Nothing here knows a field."""
