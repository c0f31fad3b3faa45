"""Analyses of choices, times and confidence, in data and in the predictions of a fit."""
