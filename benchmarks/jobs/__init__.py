"""The comparisons: each gives both sides the same inputs, and makes rows of what they return."""
