"""From a model and a table to arrays."""
