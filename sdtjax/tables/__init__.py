"""Files, column roles, ratings and exclusions, for both fields. Nothing here needs JAX."""

from sdtjax.tables import limits
from sdtjax.tables.coding import notes
from sdtjax.tables.exclusion import exclude, exclusions, usable
from sdtjax.tables.files import read_file
from sdtjax.tables.ratings import rating_bins, rating_labels, with_rating_labels

__all__ = [
    "exclude",
    "exclusions",
    "limits",
    "notes",
    "rating_bins",
    "rating_labels",
    "read_file",
    "usable",
    "with_rating_labels",
]
