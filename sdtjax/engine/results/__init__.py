"""What a model with values tells its user."""
