"""What lineups show, in data or under a model."""
