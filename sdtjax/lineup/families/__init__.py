"""Lineup decision rules as families that `Model` can fit."""
