"""Leaving out trials that were too fast or too slow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.diffusion.trials import read
from sdtjax.errors import InputError, check_columns

Limits = tuple[float | None, float | None]

_NAMES = {"rt": "response time", "confidence_rt": "confidence time"}


def exclude(
    trials: pd.DataFrame,
    *,
    rt: Limits | None = None,
    confidence_rt: Limits | None = None,
    sd: float | Limits | None = None,
    by: str | Sequence[str] | None = "subject",
) -> pd.DataFrame:
    """A copy in which trials outside the limits have their reason in `excluded`.

    Args:
        rt, confidence_rt: (shortest, longest) in seconds, with None for no limit. A time must lie
            strictly between them.
        sd: Also leave out times this many SDs from their mean: one number, or (below, above). It
            applies to each time that is given limits, even (None, None), or else to `rt`. Means
            and SDs are those of the usable trials before any of this call's limits.
        by: The columns whose groups have their own mean and SD.

    `tables.exclusions` counts the result by reason. Censored trials stay.
    """
    trials = read(trials)
    limits = {"rt": rt, "confidence_rt": confidence_rt}
    chosen = {role: _pair(role, pair) for role, pair in limits.items() if pair is not None}
    below, above = _pair("sd", (sd, sd) if sd is None or np.isscalar(sd) else sd)
    groups = [by] if isinstance(by, str) else list(by or ())
    if by == "subject" and "subject" not in trials:
        groups = []
    check_columns(trials, [*groups, *chosen])

    is_usable = trials["excluded"].isna().to_numpy()
    keys = [trials[name].to_numpy() for name in groups] or np.zeros(len(trials))
    for role, (shortest, longest) in (chosen or {"rt": (None, None)}).items():
        if shortest is not None and longest is not None and shortest >= longest:
            raise InputError(f"{role}=({shortest}, {longest}) leaves no time between its limits.")
        values = trials[role].to_numpy()
        times = pd.Series(np.where(is_usable & np.isfinite(values), values, np.nan))
        grouped = times.groupby(keys, dropna=False)
        z = (times - grouped.transform("mean")) / grouped.transform("std")
        for measure, low, high, low_reason, high_reason in (
            (times, shortest, longest, "{:g} s or less", "{:g} s or more"),
            (z, below and -below, above, "{:g} SD below the mean", "{:g} SD above the mean"),
        ):
            if low is not None:
                reason = f"{_NAMES[role]} {low_reason.format(abs(low))}"
                trials = tables.exclude(trials, measure.to_numpy() <= low, reason)
            if high is not None:
                reason = f"{_NAMES[role]} {high_reason.format(high)}"
                trials = tables.exclude(trials, measure.to_numpy() >= high, reason)
    return trials


def _pair(name: str, pair: object) -> Limits:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name}= takes a lower and an upper limit, such as {name}=(0.3, None).")
    if any(limit is not None and not limit >= 0 for limit in pair):
        raise InputError(f"{name}={pair} has a limit below 0.")
    return pair[0], pair[1]
