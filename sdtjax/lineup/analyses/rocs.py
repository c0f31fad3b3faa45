"""Confidence ROCs, and the area under them."""

import numpy as np

from sdtjax.errors import InputError, check_option
from sdtjax.lineup.analyses.analysis import Analysis, Chart, compare_groups, tabulate
from sdtjax.lineup.analyses.cells import ABSENT, PRESENT, Positions, ratio
from sdtjax.lineup.analyses.source import Data
from sdtjax.lineup.analyses.tally import By, Tally, at_or_above, describe, tally
from sdtjax.lineup.lineups import FILLER, REJECT, SUSPECT


def roc(
    data: Data,
    by: By = (),
    *,
    positions: Positions = None,
    rejections: str = "pooled",
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """Hit and false-ID rates at each confidence level and above, from the surest down.

    Args:
        data: A table of lineups, or a fitted result for its predictions.
        by: The columns of the conditions. With "position", the false-ID rate at position k is
            the share of target-absent lineups whose ID fell on face k.
        positions: The suspect positions to show, or named sets of them to pool, such as
            {"first": [1], "later": [2, 3, 4, 5, 6]}.
        rejections: "graded" continues a showup's curve through its rejections, to (1, 1).
        draws: Bootstrap samples (2,000), or draws of a model's parameters (400). 0 for none.
        level: The coverage of the intervals.
    """
    check_option("rejections", rejections, ("pooled", "graded"))
    return roc_of(tally(data, by, positions, draws, seed), level, rejections == "graded")


def roc_of(counted: Tally, level: float, graded: bool = False) -> Analysis:
    shown = counted.id_levels()
    labels = counted.levels[shown][::-1]
    ids = at_or_above(counted.counts[:, :, :, SUSPECT])[..., shown][..., ::-1]
    within = {"confidence": labels}
    if graded:
        ids = np.concatenate([ids, ids[..., -1:] + _rejections_up_to(counted)], axis=-1)
        rejected = counted.levels[1:]
        within = {"confidence": [*labels, *(f"reject, {label}" for label in rejected)]}
    measures = {
        "false_id_rate": counted.rate(ids[:, :, ABSENT], ABSENT, of_suspects=True),
        "hit_rate": counted.rate(ids[:, :, PRESENT], PRESENT),
    }
    return Analysis(
        "ROC: suspect IDs at each confidence or above",
        tabulate(counted.groups, within, measures, level),
        roc_chart(tuple(counted.groups), counted.is_model),
        counted.notes,
    )


def roc_chart(series: tuple[str, ...], is_model: bool) -> Chart:
    return Chart("false_id_rate", "hit_rate", "False-ID rate", "Hit rate", series, True, is_model)


def _rejections_up_to(counted: Tally) -> np.ndarray:
    """Rejections, from the least sure on. One with no confidence counts as the surest."""
    counts = counted.counts
    if counts[0, :, :, FILLER].any() or not counts[0, :, :, REJECT, 1:].any():
        raise InputError('rejections="graded" needs showups whose rejections have a confidence.')
    rejected = np.cumsum(counts[:, :, :, REJECT, 1:], axis=-1)
    rejected[..., -1] += counts[:, :, :, REJECT, 0]
    return rejected


def partial_auc(
    data: Data,
    by: By = (),
    *,
    limit: float | None = None,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The area under each ROC up to one false-ID rate, and the D test of each pair in `.tests`.

    `limit` defaults to the end of the shortest curve. D is a difference in area over the SD of
    that difference in the bootstrap. The other arguments are those of `roc`.
    """
    counted = tally(data, by, positions, draws, seed)
    false_ids, hits = roc_points(counted)
    ends = false_ids[0, :, -1]
    shortest = describe(counted.groups.iloc[ends.argmin()])
    curve = f"The ROC with {shortest}" if shortest else "The ROC"
    if ends.min() == 0:
        raise InputError(
            f"{curve} has no false IDs, so it has no area. If nobody picked the innocent suspect, "
            "`read` with designated=False estimates the rate from the filler IDs."
        )
    if limit is not None and not 0 < limit <= ends.min() + 1e-12:
        raise InputError(
            f"{curve} ends at a false-ID rate of {ends.min():.4g}. Pass a limit= up to that."
        )
    limit = ends.min() if limit is None else limit
    areas = area_up_to(false_ids, hits, limit)
    names = tuple(counted.groups)
    label = f"Partial AUC, to a false-ID rate of {limit:.3g}"
    return Analysis(
        label,
        tabulate(counted.groups, {"limit": [limit]}, {"pauc": areas}, level),
        Chart(None, "pauc", ", ".join(names), label, names, is_smooth=counted.is_model),
        counted.notes,
        compare_groups(counted.groups, areas, level),
    )


def roc_points(counted: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The false-ID and hit rates, from the surest IDs on."""
    ids = at_or_above(counted.counts[:, :, :, SUSPECT])[..., ::-1]
    return counted.share(ids[:, :, ABSENT], ABSENT), counted.share(ids[:, :, PRESENT], PRESENT)


def area_up_to(x: np.ndarray, y: np.ndarray, limit: float) -> np.ndarray:
    """The area under straight lines from (0, 0) through ascending points on the last axis.

    A resampled curve can end short of the limit. It goes on level, as it has no more hits.
    """
    x0, y0 = (np.concatenate([np.zeros_like(v[..., :1]), v[..., :-1]], axis=-1) for v in (x, y))
    width = np.minimum(x, limit) - np.minimum(x0, limit)
    covered = np.where(width > 0, ratio(width, x - x0), 0)
    trapezoids = width * (y0 + covered * (y - y0) / 2)
    return trapezoids.sum(axis=-1) + np.maximum(limit - x[..., -1], 0) * y[..., -1]
