"""Many simulated data sets, each fitted."""
