"""Sizes beyond which input is refused, so that a mistake cannot exhaust the machine."""

MAX_ROWS = 10_000_000
MAX_FILE_BYTES = 1_000_000_000
MAX_RATINGS = 50
MAX_LINEUP_SIZE = 30
MAX_PARAMETERS = 500
