"""The ratings that a model was fitted to, kept so that its simulations can use the same."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError
from sdtjax.tables.coding import record
from sdtjax.tables.ratings import rating_bins, rating_labels


@dataclass(frozen=True)
class Levels:
    """Only `count` takes part in equality, so tables with as many ratings share a compilation."""

    count: int = 4
    labels: tuple[str, ...] = field(default=(), compare=False)
    confidence: tuple[float, ...] = field(default=(), compare=False)  # the mean of each rating
    bins: dict[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, table: pd.DataFrame, count: int | None = None) -> Levels:
        """Those of the table, or if it has none, `count` ratings from 1."""
        labels = rating_labels(table)
        if not labels:
            count = cls.count if count is None else count
            values = range(1, count + 1)
            return cls(count, tuple(map(str, values)), tuple(values))
        bins, ratings = rating_bins(table), np.arange(len(labels))
        edges = np.array(bins.get("bins", ()))
        values = table.get("confidence", table["rating"]).astype(float)
        means = values.groupby(table["rating"].to_numpy(float)).mean().reindex(ratings)
        if len(edges) == len(labels) + 1:
            means = means.fillna(pd.Series((edges[1:] + edges[:-1]) / 2))
        filled = means.interpolate(limit_direction="both").round(10)
        return cls(len(labels), tuple(labels), tuple(filled), bins)

    def put(self, table: pd.DataFrame, rating: np.ndarray) -> pd.DataFrame:
        """A copy with `rating`, which may be NaN, and each rating's mean confidence."""
        confidence = np.array([*self.confidence, np.nan])
        place = np.where(np.isnan(rating), -1, rating).astype(int)
        rated = table.assign(confidence=confidence[place], rating=rating)
        record(rated, ratings=list(self.labels), scale=self.bins or None)
        return rated

    def check(self, table: pd.DataFrame) -> None:
        if table["rating"].max() >= self.count:
            raise InputError(
                f"These rows have a rating beyond the model's {self.count}. "
                "Read them with the bins of the fitted table."
            )


def bins_like(table: object, fitted: pd.DataFrame | None) -> dict[str, Any]:
    """The arguments with which `read` gives new rows the ratings of a fitted table."""
    lacks_confidence = isinstance(table, pd.DataFrame) and "confidence" not in table
    return {} if fitted is None or lacks_confidence else rating_bins(fitted)
