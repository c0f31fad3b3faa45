"""Tables of choices and response times."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError
from sdtjax.tables.cells import as_label, show
from sdtjax.tables.ratings import Bins, parse_bins, put_ratings, read_confidence
from sdtjax.tables.reader import Label, Layout, Missing, Reader, Schema, Source
from sdtjax.tables.times import positive, seconds

_DATABASE = {"subject": "Subj_idx", "choice": "Response", "confidence_rt": "RT_conf"}
_LAYOUTS = (
    *(
        Layout("the Confidence Database", ("Subj_idx", "Response", rt), {**_DATABASE, "rt": rt})
        for rt in ("RT_dec", "RT_decConf")
    ),
    Layout(
        "HSSM",
        ("rt", "response", "participant_id"),
        {"choice": "response", "subject": "participant_id"},
    ),
    Layout("HDDM", ("rt", "response"), {"choice": "response", "subject": "subj_idx"}),
)
TRIALS = Schema(
    roles=(
        *("rt", "choice", "stimulus", "correct"),
        *("confidence", "confidence_rt", "deadline", "subject"),
    ),
    marks=(("rt", "choice"), ("rt", "correct")),
    constants=("deadline",),
    layouts=_LAYOUTS,
)
_DESIGN = Schema(
    roles=("stimulus", "confidence_rt", "deadline", "subject"), marks=((),), constants=("deadline",)
)

# Of two words, one of these is the upper boundary. Otherwise the later in the alphabet is.
_UPPER_WORDS = {"upper", "yes", "correct", "present", "old", "signal", "target", "word", "high"}
_RIGHT, _WRONG = ("correct", "right"), ("incorrect", "wrong", "error")


def read(
    source: Source,
    bins: Bins = None,
    *,
    closed: str = "right",
    missing: Missing = (),
    upper: object = None,
    unit: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    **roles: Any,
) -> pd.DataFrame:
    """Read trials from a file or a DataFrame, keeping every row and column.

    Args:
        source: A text table, workbook or Parquet file, or a DataFrame.
        bins: Edges of the confidence bins, or a number of quantile bins.
        closed: The side on which a bin includes its edge. Both ends are always included.
        missing: Codes for no answer: a list, or a list for each role.
        upper: The label of `choice` that is the upper boundary.
        unit: "s" or "ms", where the size of the times does not show it.
        decimal: "." or ",", where the numbers do not show it.
        sheet: The sheet of a workbook.
        **roles: The column for each of `rt`, `choice`, `stimulus`, `correct`, `confidence`,
            `confidence_rt`, `deadline` (or one number) and `subject`. None switches a role off.

    Returns:
        The table with its role columns, `rating`, and in `excluded` the reason why a row cannot
        be used. A trial that missed its deadline has an infinite `rt` and no choice.
    """
    edges = parse_bins(bins, closed)
    reader = Reader(source, TRIALS, roles, missing=missing, decimal=decimal, sheet=sheet)
    reader.require("rt", "the response time")
    answers = _read_answers(reader, upper)
    answer = answers["choice" if "choice" in answers else "correct"]
    rt = _unsigned(reader, seconds(reader, "rt", unit), answer)

    missed = np.zeros(len(reader), dtype=bool)
    if "deadline" in reader:
        missed = _missed(reader, rt, answer, _put_deadline(reader, unit))
    reader.exclude(~missed & ~np.isfinite(rt), "no response time")
    reader.exclude(~missed & (rt <= 0), "zero or negative response time")
    reader.exclude(~missed & np.isnan(answer), "no choice")
    reader.put("rt", np.where(missed, np.inf, positive(rt)))
    for role, values in answers.items():
        reader.put(role, values if role == "stimulus" else np.where(missed, np.nan, values))
    if "stimulus" in answers:
        reader.exclude(np.isnan(answers["stimulus"]), "no stimulus")

    confidence = None
    if "confidence" in reader:
        confidence = read_confidence(reader, edges)
        reader.put("confidence", confidence)
    put_ratings(reader, confidence, edges, closed, counted=~missed)
    if "confidence_rt" in reader:
        reader.put("confidence_rt", positive(seconds(reader, "confidence_rt", unit)))
    reader.copy("subject")
    return reader.finish()


def read_design(
    source: Source, *, upper: object = None, unit: str | None = None, **roles: Any
) -> pd.DataFrame:
    """Read trials that have no responses yet, to simulate or predict. No role is required."""
    reader = Reader(source, _DESIGN, roles)
    if "stimulus" in reader:
        stimulus = _read_sides(reader, ["stimulus"], upper)["stimulus"]
        reader.put("stimulus", stimulus)
        reader.exclude(np.isnan(stimulus), "no stimulus")
    if "deadline" in reader:
        _put_deadline(reader, unit)
    if "confidence_rt" in reader:
        reader.put("confidence_rt", positive(seconds(reader, "confidence_rt", unit)))
    reader.copy("subject")
    return reader.finish()


def _read_answers(reader: Reader, upper: object) -> dict[str, np.ndarray]:
    """Those of `choice`, `stimulus` and `correct` that the table has, as 1, 0 or NaN."""
    only_a_layout_has_choice = "choice" not in reader.given and reader.find("choice") is None
    if reader.given.get("correct") is not None and only_a_layout_has_choice:
        reader.switch_off("choice")
    if "choice" not in reader:
        if "correct" not in reader:
            reader.require("choice", "nor one for correct", '"its name" or correct="its name"')
        if upper is not None or reader.given.get("stimulus") is not None:
            raise InputError("stimulus= and upper= describe a choice. Pass choice= too.")
        reader.switch_off("stimulus")
        reader.note("upper", "The upper boundary is a correct response, and the lower an error.")
        return {"correct": reader.flags("correct", _RIGHT, _WRONG)}
    answers = _read_sides(reader, [r for r in ("choice", "stimulus") if r in reader], upper)
    if "stimulus" in answers:
        answers["correct"] = 1 - np.abs(answers["choice"] - answers["stimulus"])
        _note_disagreement(reader, answers["correct"])
    elif "correct" in reader:
        answers["correct"] = reader.flags("correct", _RIGHT, _WRONG)
    return answers


def _note_disagreement(reader: Reader, correct: np.ndarray) -> None:
    if "correct" in reader and not reader.is_reread:
        stated = pd.to_numeric(reader.raw("correct"), errors="coerce")
        if differ := np.sum(stated.to_numpy(dtype=float, na_value=np.nan) == 1 - correct):
            reader.note(
                "correct",
                f"A trial is correct where the choice is the stimulus. {reader.title('correct')} "
                f"says otherwise in {differ:,} rows.",
            )


def _read_sides(reader: Reader, roles: list[str], upper: object) -> dict[str, np.ndarray]:
    """Roles that share two labels, as 1 for the upper boundary and 0 for the lower."""
    found = {role: _two_labels(reader, role) for role in roles}
    labels = list(dict.fromkeys(label for _, own in found.values() for label in own))
    if len(labels) > 2:
        choices, stimuli = (" and ".join(map(show, own)) for _, own in found.values())
        reader.fail(
            "stimulus",
            f"its labels are {stimuli}, but the choice's are {choices}. "
            "Give each stimulus the label of its correct choice.",
        )
    top = _upper_label(reader, roles[0], labels, upper)
    is_recoded = top != 1 or not set(labels) <= {0.0, 1.0}
    if is_recoded or not reader.is_reread or reader.columns[roles[0]] != roles[0]:
        lower = "".join(f", and {show(label)} the lower" for label in labels if label != top)
        reader.note(
            "upper", f"In {reader.title(roles[0])}, {show(top)} is the upper boundary{lower}."
        )
    return {
        role: np.array([*(label == top for label in own), np.nan], dtype=float)[index]
        for role, (index, own) in found.items()
    }


def _two_labels(reader: Reader, role: str) -> tuple[np.ndarray, list[Label]]:
    index, labels = reader.labels(role)
    if len(labels) <= 2:
        return index, labels
    # Rows that are excluded already, such as instruction screens, may hold anything.
    used = Counter(index[(index >= 0) & pd.isna(reader.reasons)].tolist())
    if len(used) > 2:
        rarest = used.most_common()[-1][0]
        listed = ", ".join(show(labels[place]) for place in list(used)[:6])
        code = show(labels[rarest])
        reader.fail(
            role,
            f"{len(used)} different values ({listed}{', ...' if len(used) > 6 else ''}), but a "
            f"{role} has two. {code} first appears in {reader.row(index == rarest)}. "
            f"If it marks a missed trial, pass missing=[{code}].",
        )
    places = np.full(len(labels) + 1, -1)
    places[list(used)] = range(len(used))
    return places[index], [labels[place] for place in used]


def _upper_label(reader: Reader, role: str, labels: list[Label], upper: object) -> Label:
    if upper is not None:
        if as_label(upper) not in labels and len(labels) == 2:
            known = " and ".join(map(show, labels))
            reader.fail(role, f"upper={upper!r} is not one of its labels, {known}.")
        return as_label(upper)
    if set(labels) <= {0.0, 1.0}:
        return 1.0
    if len(labels) == 1:
        reader.fail(
            role,
            f"every value is {show(labels[0])}, which could be either boundary. "
            "Pass upper= with the label of the upper one.",
        )
    return max(labels, key=lambda label: (label in _UPPER_WORDS, isinstance(label, str), label))


def _unsigned(reader: Reader, rt: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """HDDM may store a time at the lower boundary as a negative one."""
    lower, higher = rt[answer == 0], rt[answer == 1]
    if len(np.unique(lower)) > 2 and np.all(lower < 0) and np.all(higher > 0):
        reader.note("signed rt", "Times at the lower boundary were negative, and lost their sign.")
        return np.where(answer == 0, -rt, rt)
    return rt


def _put_deadline(reader: Reader, unit: str | None) -> np.ndarray:
    deadline = seconds(reader, "deadline", unit)
    reader.refuse("deadline", deadline <= 0, "is not a positive time. Leave it empty for none.")
    reader.put("deadline", deadline)
    return deadline


def _missed(reader: Reader, rt: np.ndarray, answer: np.ndarray, deadline: np.ndarray) -> np.ndarray:
    """Trials of which we know only that they outlasted their deadline."""
    # Accuracy alone cannot show a missed trial, as programs score it as wrong.
    unanswered = np.isnan(answer) if "choice" in reader else answer != 1
    missed = np.isfinite(deadline) & ((rt > deadline) | unanswered & ~((rt > 0) & (rt < deadline)))
    if missed.any():
        reader.note("deadline", "Trials with no response by the deadline count as censored there.")
    return missed
