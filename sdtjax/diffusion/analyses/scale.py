"""Reading a confidence scale as probabilities of being correct."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdtjax.errors import InputError
from sdtjax.tables import usable

from .source import Source, complete, is_fitted, own_trials

Anchors = Mapping[float, float]


@dataclass(frozen=True)
class Scale:
    """Points of a confidence scale and the probabilities that they mean, joined by lines."""

    points: tuple[float, ...]
    probabilities: tuple[float, ...]

    @classmethod
    def of(cls, confidence: np.ndarray, anchors: Anchors | None) -> "Scale":
        """The user's anchors, or else percentages or proportions where it can only be those."""
        low, high = confidence.min(), confidence.max()
        if anchors is None:
            top = next((top for top in (1, 100) if low >= 0 and top / 2 < high <= top), None)
            if top is None or (top == 1 and np.isin(confidence, (0, 1)).all()):
                raise InputError(
                    f'Column "confidence" runs from {low:g} to {high:g}, which is neither '
                    "percentages nor proportions. Say which probability of being correct its ends "
                    f"mean: scale={{{low:g}: 0.5, {high:g}: 1.0}}, say."
                )
            anchors = {0: 0, top: 1}
        if not isinstance(anchors, Mapping) or len(anchors) < 2:
            raise InputError("scale maps two or more confidences to probabilities: {1: 0.5, 6: 1}.")
        points, probabilities = zip(*sorted(anchors.items()), strict=True)
        if not all(0 <= each <= 1 for each in probabilities):
            raise InputError(f"scale gives {probabilities}, but probabilities lie in 0 to 1.")
        if low < points[0] or high > points[-1]:
            raise InputError(
                f'Column "confidence" runs from {low:g} to {high:g}, but scale covers only '
                f"{points[0]:g} to {points[-1]:g}. Add its ends to scale."
            )
        return cls(points, probabilities)

    def probability(self, confidence: np.ndarray) -> np.ndarray:
        return np.interp(confidence, self.points, self.probabilities)

    def describe(self) -> str:
        pairs = zip(self.points, self.probabilities, strict=True)
        meanings = ", ".join(f"{point:g} as {probability:g}" for point, probability in pairs)
        return f"Confidence is read as a probability: {meanings}."


def rated_trials(source: Source, trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that show what the scale is: a fit's own, since it predicts bin means only."""
    table = own_trials(source) if is_fitted(source) else trials
    return usable(complete(table, ["confidence"]))
