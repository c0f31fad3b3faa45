"""What a witness's response says about the suspect's guilt."""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from sdtjax.errors import InputError, check_option
from sdtjax.lineup.analyses.analysis import Analysis, Chart, compare_groups, tabulate
from sdtjax.lineup.analyses.cells import ABSENT, PRESENT, Positions, ratio
from sdtjax.lineup.analyses.source import Data
from sdtjax.lineup.analyses.tally import By, Tally, tally
from sdtjax.lineup.lineups import REJECT, RESPONSES, SUSPECT


def check_base_rate(base_rate: float | Sequence[float]) -> np.ndarray:
    values = np.atleast_1d(np.asarray(base_rate, dtype=float))
    if not len(values) or not np.all((values >= 0) & (values <= 1)):
        raise InputError(f"base_rate={base_rate} is not a probability between 0 and 1.")
    return values


def guilt_given(
    if_guilty: np.ndarray, if_innocent: np.ndarray, base_rate: float | np.ndarray
) -> np.ndarray:
    """Bayes' rule. It is NaN for a response that never occurs."""
    guilty = base_rate * if_guilty
    return ratio(guilty, guilty + (1 - base_rate) * if_innocent)


def posterior_guilt(
    data: Data,
    by: By = (),
    *,
    base_rate: float | Sequence[float] | None = None,
    confidence: bool = False,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The probability that the suspect is guilty after each response.

    `base_rate` is the probability beforehand: one or several, and by default 0, 0.05, ..., 1.
    With `confidence`, each rated response is split by its rating, and the default is 0.5. The
    other arguments are those of `roc`.
    """
    default = [0.5] if confidence else [step / 20 for step in range(21)]
    priors = check_base_rate(default if base_rate is None else base_rate)
    counted = tally(data, by, positions, draws, seed)
    counts = counted.counts if confidence else counted.counts.sum(axis=-1, keepdims=True)
    response, rating = np.nonzero(counts[0].any(axis=(0, 1)))
    if_innocent, if_guilty = (
        np.stack(
            [
                counted.rate(counts[:, :, kind, own, k], kind, of_suspects=own == SUSPECT)
                for own, k in zip(response, rating, strict=True)
            ],
            axis=-1,
        )
        for kind in (ABSENT, PRESENT)
    )
    within = {"response": np.repeat(np.array(RESPONSES)[response], len(priors))}
    if confidence:
        within["confidence"] = np.repeat(np.array(counted.levels)[rating], len(priors))
    table = tabulate(
        counted.groups,
        {**within, "base_rate": np.tile(priors, len(response))},
        {"guilt": guilt_given(if_guilty[..., None], if_innocent[..., None], priors)},
        level,
    )
    title, series = "Probability of guilt after the response", (*counted.groups, *within)
    chart = Chart("base_rate", "guilt", "Base rate of guilt", title, series, is_smooth=True)
    if len(priors) == 1:
        chart = Chart(None, "guilt", ", ".join(series), title, series)
    return Analysis(title, table, chart, counted.notes)


def information_gain(
    data: Data,
    by: By = (),
    *,
    base_rate: float = 0.5,
    rejections: str = "pooled",
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The expected information gain about guilt, in bits, and a test of each pair in `.tests`.

    It is the mutual information between guilt and the response with its rating. Rejections are one
    response unless `rejections` is "graded". The other arguments are those of `roc`.
    """
    check_base_rate(base_rate)
    check_option("rejections", rejections, ("pooled", "graded"))
    counted = tally(data, by, positions, draws, seed)
    bits = _mutual_information(counted, base_rate, rejections == "graded")
    notes = list(counted.notes)
    if not counted.is_model:
        # Noise looks like information, in a resample even more than in the data. Percentiles
        # would double that bias, so the replicates are moved to centre on the estimate.
        if len(bits) > 1:
            bits[1:] = np.maximum(bits[1:] - np.nanmean(bits[1:], axis=0) + bits[0], 0)
        notes.append("With few lineups for each rating, the gain is overestimated.")
    names, label = tuple(counted.groups), "Expected information gain (bits)"
    return Analysis(
        f"{label}, at a base rate of {base_rate:g}",
        tabulate(counted.groups, {}, {"bits": bits}, level),
        Chart(None, "bits", ", ".join(names), label, names, is_smooth=counted.is_model),
        notes,
        compare_groups(counted.groups, bits, level),
    )


def _mutual_information(counted: Tally, base_rate: float, graded: bool) -> np.ndarray:
    counts = counted.counts
    if not graded:
        counts = counts.copy()
        counts[..., REJECT, :] = counts[..., REJECT, :].mean(axis=-1, keepdims=True)
    guilty = base_rate * counted.share(counts[:, :, PRESENT], PRESENT)
    innocent = (1 - base_rate) * counted.share(counts[:, :, ABSENT], ABSENT)
    either = guilty + innocent
    nats = rel_entr(guilty, base_rate * either) + rel_entr(innocent, (1 - base_rate) * either)
    return nats.sum(axis=(-2, -1)) / np.log(2)
