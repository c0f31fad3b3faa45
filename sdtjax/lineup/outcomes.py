"""What a decision rule predicts."""

from typing import NamedTuple

from jax import Array


class Outcomes(NamedTuple):
    """Probabilities of one lineup's outcomes. IDs have a last axis of K ratings."""

    suspect: Array
    filler: Array
    reject: Array
