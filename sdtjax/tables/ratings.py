"""From confidence, on any scale, to ratings 0 to K - 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, check_option
from sdtjax.tables.coding import record, recorded
from sdtjax.tables.limits import MAX_RATINGS
from sdtjax.tables.reader import MISSING_CODES, Reader

Bins = int | Sequence[float] | np.ndarray | str | None

_FEW_VALUES = 12
_QUANTILES = 5
_POSSIBLE_CODES = (-9, -1, 9, 99, 999, 9999)


@dataclass(frozen=True)
class Scale:
    """Bins between `edges`, of which both ends are included."""

    edges: list[float]
    closed: str
    labels: list[str]

    @classmethod
    def between(cls, edges: Sequence[float], closed: str = "right") -> "Scale":
        left, right = "(]" if closed == "right" else "[)"
        last = len(edges) - 2
        labels = [
            f"{'[' if k == 0 else left}{low:g}, {high:g}{']' if k == last else right}"
            for k, (low, high) in enumerate(pairwise(edges))
        ]
        return cls([float(edge) for edge in edges], closed, labels)

    @classmethod
    def of_values(cls, values: np.ndarray) -> "Scale":
        edges = [values[0], *(values[1:] + values[:-1]) / 2, values[-1]]
        return cls([float(edge) for edge in edges], "right", [f"{value:g}" for value in values])

    def rate(self, confidence: np.ndarray) -> np.ndarray:
        """Each value's rating, and NaN off the scale."""
        # Rounded, so that 0.1 + 0.2 is on the edge at 0.3.
        values, edges = np.round(confidence, 10), np.round(self.edges, 10)
        rating = np.digitize(values, edges[1:-1], right=self.closed == "right")
        return np.where((values >= edges[0]) & (values <= edges[-1]), rating, np.nan)


def rating_labels(table: pd.DataFrame) -> list[str]:
    """A label for each rating from 0 to K - 1."""
    if "rating" not in table:
        return []
    rating = table["rating"].to_numpy(dtype=float, na_value=np.nan)
    count = int(np.nanmax(rating, initial=-1)) + 1
    labels = recorded(table).get("ratings", [])
    if len(labels) >= count:
        return list(labels)
    confidence = table.get("confidence", table["rating"]).to_numpy(dtype=float, na_value=np.nan)
    spans = (confidence[(rating == k) & ~np.isnan(confidence)] for k in range(count))
    return [_span(values) if len(values) else f"rating {k}" for k, values in enumerate(spans)]


def _span(values: np.ndarray) -> str:
    low, high = values.min(), values.max()
    return f"{low:g}" if low == high else f"[{low:g}, {high:g}]"


def rating_bins(table: pd.DataFrame) -> dict[str, Any]:
    """The `bins` and `closed` with which `read` gives new rows the ratings of this table."""
    return dict(recorded(table).get("scale") or {})


def with_rating_labels(table: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """A copy whose ratings have these labels, and so this number, whichever of them occur."""
    labelled = table.copy()
    record(labelled, ratings=list(labels), scale=None)
    return labelled


def quantile_edges(confidence: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """Edges, closed on the right, of `count` bins that are as even as ties allow."""
    values, index = np.unique(confidence, return_inverse=True)
    mass = np.bincount(index, weights)
    count = min(count, len(values))
    # A value that fills a bin alone (half of all answers may be "100") counts as just one bin,
    # so the other bins share the rest evenly instead of collapsing onto it.
    heaviest = np.sort(mass)[::-1][:count]
    shares = (mass.sum() - np.cumsum(heaviest) + heaviest) / (count - np.arange(count))
    mass = np.minimum(mass, shares.min())
    bin_of = np.floor((np.cumsum(mass) - mass / 2) / mass.sum() * count + 1e-9)
    return [values[0], *values[:-1][np.diff(bin_of) > 0], values[-1]]


def parse_bins(bins: Bins, closed: str) -> int | list[float] | None:
    """A number of quantile bins, or checked edges."""
    check_option("closed", closed, ("right", "left"))
    if bins is None:
        return None
    advice = "Give ascending edges, such as [0, 60, 80, 100], or a number of bins."
    try:
        edges = np.atleast_1d(np.array(bins.split(",") if isinstance(bins, str) else bins, float))
    except (TypeError, ValueError):
        raise InputError(f"bins={bins!r} are not numbers. {advice}") from None
    is_count = edges.shape == (1,) and edges[0] >= 1 and edges[0].is_integer()
    # The bin that includes both of its ends may hold a single value.
    strict = edges[1:] if closed == "right" else edges[:-1]
    if not is_count and not (
        edges.ndim == 1
        and len(edges) > 1
        and np.all(np.diff(edges) >= 0)
        and np.all(np.diff(strict) > 0)
    ):
        raise InputError(f"bins={bins!r} cannot be used. {advice}")
    if (count := int(edges[0]) if is_count else len(edges) - 1) > MAX_RATINGS:
        raise InputError(f"bins= makes {count:,} ratings. The limit is {MAX_RATINGS}.")
    return count if is_count else edges.tolist()


def read_confidence(reader: Reader, bins: int | list[float] | None) -> np.ndarray:
    """Confidence as numbers. A code is told from a rating by standing far from the others."""
    confidence = reader.numbers("confidence", codes=())
    reader.refuse("confidence", np.isinf(confidence), "is not a finite number.")
    is_ours = reader.columns["confidence"] == "confidence" and "rating" in reader.table
    if reader.record.pop("has_no_codes", False) or (reader.is_reread and is_ours):
        return confidence
    for code in (*MISSING_CODES[::-1], *_POSSIBLE_CODES[::-1]):
        is_code = confidence == code
        is_in_bins = isinstance(bins, list) and bins[0] <= code <= bins[-1]
        if is_in_bins or not is_code.any():
            continue
        others = np.unique(confidence[~is_code & ~np.isnan(confidence)])
        if code in MISSING_CODES:
            if not len(others) or others[0] > code / 2:
                reader.note_missing("confidence", is_code)
                confidence[is_code] = np.nan
        elif len(others) > 2 and _stands_apart(code, others[0], others[-1]):
            reader.refuse(
                "confidence",
                is_code,
                f"stands apart from the other values, {others[0]:g} to {others[-1]:g}. If it is a "
                f'code, pass missing={{"confidence": [{code}]}}; if not, bins= that hold it.',
            )
    return confidence


def _stands_apart(code: float, low: float, high: float) -> bool:
    return low >= 0 if code < 0 else code - high > (high - low) / 2


def put_ratings(
    reader: Reader,
    confidence: np.ndarray | None,
    bins: int | list[float] | None,
    closed: str,
    counted: np.ndarray,
    weights: np.ndarray | None = None,
    afresh: bool = False,
) -> bool:
    """Put `rating`, and say whether there was anything to make it from.

    The rows under `counted` decide the scale, and must be on it. Existing ratings stand unless
    the caller asks for new ones.
    """
    if bins is None and "confidence" not in reader.given and not afresh:
        existing = _existing_ratings(reader, confidence, counted)
        if existing is not None:
            reader.put("rating", existing)
            if confidence is not None and not _is_recorded(reader, confidence, existing):
                _forget_scale(reader)
            return True
    if confidence is None:
        if bins is not None:
            reader.require("confidence", "which bins= divides")
        reader.switch_off("rating")
        _forget_scale(reader)
        return False
    weights = np.ones(len(reader)) if weights is None else weights
    counted = counted & ~np.isnan(confidence) & pd.isna(reader.reasons)
    if isinstance(bins, list):
        scale, how = Scale.between(bins, closed), "in the bins"
    elif not counted.any():
        scale, how = Scale.of_values(np.zeros(1)), ""
    elif bins is None and len(values := np.unique(confidence[counted])) <= _FEW_VALUES:
        scale, how = Scale.of_values(values), "at the values"
    else:
        filled = counted & (weights > 0)
        edges = quantile_edges(confidence[filled], weights[filled], bins or _QUANTILES)
        edges[0], edges[-1] = confidence[counted].min(), confidence[counted].max()
        scale, how = Scale.between(edges), "in the quantile bins"
    rating = scale.rate(confidence)
    reader.refuse(
        "confidence",
        counted & np.isnan(rating),
        f"is outside the bins, which run from {scale.edges[0]:g} to {scale.edges[-1]:g}. "
        "Widen bins=, or list it in missing= if it is a code.",
    )
    reader.put("rating", rating)
    reader.record.update(ratings=scale.labels, scale={"bins": scale.edges, "closed": scale.closed})
    reader.note("ratings", how and f"Ratings are confidence {how} {', '.join(scale.labels)}.")
    return True


def _is_recorded(reader: Reader, confidence: np.ndarray, rating: np.ndarray) -> bool:
    """False if the user has merged or moved ratings, so that the recorded labels would mislead."""
    recorded = reader.record.get("scale")
    if not recorded:
        return True
    expected = Scale(recorded["bins"], recorded["closed"], []).rate(confidence)
    return not np.any(np.abs(expected - rating) > 0)


def _forget_scale(reader: Reader) -> None:
    reader.record.update(ratings=[], scale=None)
    reader.note("ratings", "")


def _existing_ratings(
    reader: Reader, confidence: np.ndarray | None, counted: np.ndarray
) -> np.ndarray | None:
    """A `rating` column that is ours. A lab's own column of that name may mean anything."""
    column = reader.table.get("rating")
    if column is None:
        return None
    rating = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_rated = column.notna().to_numpy()
    is_valid = bool(np.isin(rating[is_rated], np.arange(MAX_RATINGS)).all())
    if is_valid and confidence is not None:
        rated = counted & ~np.isnan(confidence) & pd.isna(reader.reasons)
        order = np.argsort(confidence[rated])
        steps, gaps = np.diff(rating[rated][order]), np.diff(confidence[rated][order])
        is_valid = bool(is_rated[rated].all() and np.all((steps == 0) | (steps > 0) & (gaps > 0)))
    if is_valid and (reader.is_reread or confidence is None or 0 in rating):
        return rating
    if reader.is_reread:
        reader.fail(
            "rating",
            "these are not the ratings 0, 1, ... of one confidence scale, as happens when tables "
            "that were read apart are joined. Drop the column or pass bins= to have them made "
            'again, or pass confidence="rating" to use them as they are.',
        )
    return None
