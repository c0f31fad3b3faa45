"""How the answers to the faces of one lineup depend on their order."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from sdtjax.errors import InputError, check_columns, check_option
from sdtjax.lineup.analyses.analysis import Analysis, Chart
from sdtjax.lineup.analyses.tally import By, as_list
from sdtjax.lineup.faces import Sequences
from sdtjax.lineup.scoring import pick
from sdtjax.tables.exclusion import left_out
from sdtjax.tables.reader import Source

_KINDS = {True: "present", False: "absent"}


def before_after(
    faces: Source, by: By = (), *, threshold: float = 0, level: float = 0.95
) -> Analysis:
    """Signed confidence in the fillers just before and just after a face, if it was an ID or not.

    The middle face is the culprit, or any face of a target-absent lineup, seen by a witness who
    had made no ID yet. Each row has the paired change, after minus before, and `.tests` compares
    the change around an ID with the change around no ID.
    """
    sequences, groups, notes = _grouped(faces, by, "confidence")
    signed = sequences.grid(sequences.signed())
    first = pick(signed, "first", threshold)[:, None]
    place = np.arange(signed.shape[1])
    before, after = np.full_like(signed, np.nan), np.full_like(signed, np.nan)
    before[:, 1:], after[:, :-1] = signed[:, :-1], signed[:, 1:]
    is_open = ((first < 0) | (place <= first)) & ~np.isnan(before + signed + after)
    is_culprit = sequences.grid(sequences.faces["stimulus"]) == 1

    rows, tests = [], []
    for key, own in groups:
        middle = is_open & own[:, None] & (is_culprit | (key["target"] == "absent"))
        changes = []
        for answer, is_answer in (("ID", place == first), ("no ID", place != first)):
            earlier, later = before[middle & is_answer], after[middle & is_answer]
            changes.append(later - earlier)
            means = {"before": _mean(earlier), "after": _mean(later)}
            rows.append({**key, "answer": answer, **means, **_paired(changes[-1], level, "change")})
        test = _unpaired(changes[0], changes[1], level)
        tests.append({**key, "test": "change at an ID - at no ID", **test})
    series = (*as_list(by), "target")
    chart = Chart("answer", "change", "Answer to the face", "Confidence after - before", series)
    title = "Signed confidence in the fillers on either side of a face"
    return Analysis(title, pd.DataFrame(rows), chart, notes, pd.DataFrame(tests))


def times_by_position(
    faces: Source,
    by: By = (),
    *,
    answers: str = "all",
    threshold: float = 0,
    level: float = 0.95,
) -> Analysis:
    """The median response time to each face, and paired tests of the first against each later one.

    With `answers="first_id"` only a witness's first ID counts: of the culprit, or of anyone in a
    target-absent lineup. Each witness then has one time, so there are no paired tests.
    """
    check_option("answers", answers, ("all", "first_id"))
    sequences, groups, notes = _grouped(faces, by, "rt")
    times = sequences.grid(sequences.faces["rt"])
    if untimed := int(sequences.faces["rt"].isna().sum()):
        notes.append(f"Left out: {untimed:,} faces with a missing, zero or negative time.")
    if answers == "first_id":
        first = pick(sequences.grid(sequences.signed()), "first", threshold)
        is_absent = sequences.grid(~sequences.faces["target_present"]) == 1
        counts = is_absent | (sequences.grid(sequences.faces["stimulus"]) == 1)
        times = np.where(counts & (np.arange(times.shape[1]) == first[:, None]), times, np.nan)

    rows, tests = [], []
    for key, own in groups:
        for place, column in enumerate(times[own].T):
            if len(timed := np.sort(column[~np.isnan(column)])):
                rows.append({**key, "face": place + 1, "n": len(timed), **_median(timed, level)})
            differences = times[own, 0] - column
            if place and len(differences := differences[~np.isnan(differences)]):
                test = _paired(differences, level, "difference")
                tests.append({**key, "test": f"face 1 - face {place + 1}", **test})
    if not rows:
        raise InputError("None of these answers has a response time.")
    series = (*as_list(by), "target")
    chart = Chart("face", "median", "Position of the face", "Median response time (s)", series)
    title = "Response time by position"
    return Analysis(title, pd.DataFrame(rows), chart, notes, pd.DataFrame(tests))


def _grouped(
    faces: Source, by: By, needed: str
) -> tuple[Sequences, list[tuple[dict[str, Any], np.ndarray]], list[str]]:
    """The faces, each group's key and mask of lineups, and a note on those left out."""
    sequences, names = Sequences.of(faces), as_list(by)
    if needed not in sequences.faces:
        raise InputError(f"The faces have no {needed}. Pass {needed}= to `read_faces`.")
    lineups = sequences.shared()
    check_columns(lineups, names)
    lineups["target"] = lineups["target_present"].map(_KINDS)
    keys = [*names, "target"]
    usable = lineups[lineups["excluded"].isna()].groupby(keys, dropna=False, observed=True)
    groups = [
        (dict(zip(keys, key, strict=True)), lineups.index.isin(own.index)) for key, own in usable
    ]
    return sequences, groups, [note for note in [left_out(lineups)] if note]


def _mean(values: np.ndarray) -> float:
    return values.mean() if len(values) else np.nan


def _t_test(name: str, estimate: float, error: float, df: int, level: float) -> dict[str, float]:
    error = error if error > 0 else np.nan
    margin = stats.t.ppf((1 + level) / 2, df) * error
    return {
        name: estimate,
        f"{name}_lower": estimate - margin,
        f"{name}_upper": estimate + margin,
        "t": estimate / error,
        "df": max(df, 0),
        "p": 2 * stats.t.sf(abs(estimate / error), df),
    }


def _paired(differences: np.ndarray, level: float, name: str) -> dict[str, float]:
    n = len(differences)
    error = differences.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return {"n": n, **_t_test(name, _mean(differences), error, n - 1, level)}


def _unpaired(first: np.ndarray, second: np.ndarray, level: float) -> dict[str, float]:
    """Student's test, with a pooled variance."""
    df, error = len(first) + len(second) - 2, np.nan
    if len(first) and len(second) and df:
        variance = (len(first) * first.var() + len(second) * second.var()) / df
        error = np.sqrt(variance * (1 / len(first) + 1 / len(second)))
    return _t_test("difference", _mean(first) - _mean(second), error, df, level)


def _median(ordered: np.ndarray, level: float) -> dict[str, float]:
    """With the interval between order statistics, which assumes no distribution."""
    below = int(stats.binom.ppf((1 - level) / 2, len(ordered), 0.5))
    lower, upper = (ordered[below - 1], ordered[-below]) if below else (np.nan, np.nan)
    return {"median": np.median(ordered), "median_lower": lower, "median_upper": upper}
