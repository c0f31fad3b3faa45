"""Tables with a row for each lineup, or for each count of equal lineups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, check_option, suggest
from sdtjax.lineup import layouts
from sdtjax.tables.cells import BLANKS, as_label, show
from sdtjax.tables.limits import MAX_LINEUP_SIZE
from sdtjax.tables.ratings import Bins, parse_bins, put_ratings, read_confidence
from sdtjax.tables.reader import Label, Missing, Reader, Schema, Source
from sdtjax.tables.times import positive, seconds

RESPONSES = ("suspect", "filler", "reject")
SUSPECT, FILLER, REJECT = range(3)
# Witnesses may take a minute, so only a far larger median shows milliseconds.
DOUBTFUL_TIMES = (200, 400)

_DESIGN_ROLES = ("target_present", "size", "position", "designated", "count", "subject")
_CONSTANTS = ("target_present", "size", "position", "designated", "count")
LINEUPS = Schema(
    roles=(*_DESIGN_ROLES, "response", "confidence", "picked", "rt"),
    marks=(("target_present", "response", "size"),),
    constants=_CONSTANTS,
    layouts=layouts.LAYOUTS,
)
_DESIGN = Schema(_DESIGN_ROLES, (("target_present", "size"),), _CONSTANTS, layouts.LAYOUTS)


def read(
    source: Source,
    bins: Bins = None,
    *,
    closed: str = "right",
    missing: Missing = (),
    surest: str | None = None,
    present: object = None,
    responses: Sequence[object] | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    **roles: Any,
) -> pd.DataFrame:
    """Read lineups, showups or old/new responses, keeping every row and column.

    Args:
        source: A text table, workbook or Parquet file, or a DataFrame.
        bins: Edges of the confidence bins, or a number of quantile bins.
        closed: The side on which a bin includes its edge. Both ends are always included.
        missing: Codes for no answer: a list, or a list for each role.
        surest: Whether the "highest" or the "lowest" confidence value is the surest.
        present: The label of `target_present` that means present, if it is not a usual one.
        responses: The labels of a suspect ID, a filler ID and a rejection, in that order.
        unit: "s" or "ms", where the size of the times does not show it.
        decimal: "." or ",", where the numbers do not show it.
        sheet: The sheet of a workbook.
        **roles: The column for each of `target_present`, `response`, `confidence`, `size`,
            `position`, `picked`, `designated`, `count`, `subject` and `rt`. One value may stand
            for `size`, `position` or `designated`, and three 0/1 columns (suspect, filler,
            reject) for `response`. None switches a role off.

    Returns:
        The table with its role columns, `rating`, and in `excluded` the reason why a row cannot
        be used.
    """
    edges = parse_bins(bins, closed)
    check_option("surest", surest, (None, "highest", "lowest"))
    options: dict[str, Any] = {"missing": missing, "decimal": decimal}
    reader = Reader(source, LINEUPS, roles, sheet=sheet, **options)
    if "target_present" not in reader and layouts.is_pivot(reader.table):
        reader = Reader(layouts.unpivot(reader.table), LINEUPS, roles, **options)
    is_present, size, position, count = _read_setup(reader, present)
    response = _read_response(reader, size, responses)
    reader.exclude(np.isnan(response), "no response")

    lone_filler = (size == 1) & (response == FILLER)
    if (lone_filler & is_present).any():
        reader.refuse("size", lone_filler & is_present, "is a showup, but has a filler ID.")
    response[lone_filler] = SUSPECT  # pyWitness calls the innocent face of a showup a filler
    innocent_picked = (response == SUSPECT) & ~is_present & (size > 1)
    is_seen = (innocent_picked & (count > 0) & pd.isna(reader.reasons)).any()
    designated = _put_designated(reader, size, default=bool(is_seen))
    if (demoted := innocent_picked & ~designated).any():
        response[demoted] = FILLER
        reader.note("demoted", "IDs of an innocent suspect who is not designated are filler IDs.")
    names = np.array([*RESPONSES, None], dtype=object)
    reader.put("response", names[np.nan_to_num(response, nan=len(RESPONSES)).astype(int)])

    if "picked" in reader:
        _put_picked(reader, response, size, np.where(is_present | designated, position, np.nan))
    _put_confidence(reader, response, size, count, edges, closed, surest)
    if "rt" in reader:
        reader.put("rt", positive(seconds(reader, "rt", unit, DOUBTFUL_TIMES)))
    return reader.finish()


def read_design(source: Source, *, present: object = None, **roles: Any) -> pd.DataFrame:
    """Read lineups that have no responses yet: `target_present` and `size` are required."""
    reader = Reader(source, _DESIGN, roles)
    _, size, _, _ = _read_setup(reader, present)
    _put_designated(reader, size, default=False)
    return reader.finish()


def read_presence(reader: Reader, role: str, present: object = None) -> np.ndarray:
    """1 for the culprit, 0 for anyone else, or NaN."""
    if present is None:
        meanings: dict[Label, float] = dict.fromkeys([1.0, "yes", *layouts.PRESENT], 1.0)
        meanings |= dict.fromkeys([0.0, "no", *layouts.ABSENT], 0.0)
        advice = "Pass present= with the label that means that the culprit was there."
        return reader.translate(role, meanings, advice)
    index, labels = reader.labels(role)
    if len(labels) > 2 or as_label(present) not in labels:
        listed = ", ".join(map(show, labels[:6]))
        reader.fail(role, f"it needs two labels with present={present!r} among them: {listed}.")
    reader.note("present", f"In {reader.title(role)}, {show(present)} means target present.")
    return np.array([*(label == as_label(present) for label in labels), np.nan], float)[index]


def _read_setup(reader: Reader, present: object) -> tuple[np.ndarray, ...]:
    """Put what the experimenter decided. Returns presence, size, position and count."""
    reader.require("target_present", "whether the culprit was there")
    reader.require("size", "the number of faces", "6 (1 for a showup), or the name of a column")
    presence = read_presence(reader, "target_present", present)
    size = reader.whole_numbers("size", 1, MAX_LINEUP_SIZE)
    reader.exclude(np.isnan(presence), "target presence not known")
    reader.exclude(np.isnan(size), "no lineup size")
    reader.put("target_present", presence == 1)
    reader.put("size", np.nan_to_num(size).astype(np.int64))
    position, count = np.full(len(reader), np.nan), np.ones(len(reader))
    if "position" in reader:
        position = _read_place(reader, "position", size)
        counts_from_0 = (reader.numbers("position") == 0) & (presence == 1)
        reader.refuse("position", counts_from_0, "is no position: the first face is 1.")
        reader.put("position", position)
    if "count" in reader:
        count = reader.numbers("count")
        reader.refuse("count", (count < 0) | np.isinf(count), "is not a count.")
        reader.exclude(np.isnan(count), "no count")
        is_whole = np.array_equal(count, np.floor(count))
        reader.put("count", count.astype(np.int64) if is_whole else count)
    reader.copy("subject")
    return presence == 1, size, position, count


def _read_place(reader: Reader, role: str, size: np.ndarray) -> np.ndarray:
    """A place in the lineup. Files write 0 where there is no suspect, or no pick."""
    place = reader.whole_numbers(role, 0, MAX_LINEUP_SIZE)
    reader.refuse(role, place > size, "is beyond the size of that lineup.")
    return np.where(place == 0, np.nan, place)


def _read_response(reader: Reader, size: np.ndarray, labels: Sequence[object] | None) -> np.ndarray:
    """Each row's index in RESPONSES, or NaN."""
    if isinstance(columns := reader.given.get("response"), list | tuple):
        return _read_indicators(reader, columns)
    reader.require("response", "a suspect ID, a filler ID or a rejection")
    advice = "Pass responses= with the labels of a suspect ID, a filler ID and a rejection."
    if labels is None:
        meanings = _meanings(layouts.RESPONSE_LABELS)
        if not (size > 1).any():
            meanings |= _meanings(layouts.SHOWUP_LABELS)
    elif isinstance(labels, str) or len(labels) != len(RESPONSES):
        raise InputError(f"responses={labels!r} is not three labels. {advice}")
    else:
        meanings = _meanings(labels)
    # "None" is not taken for missing here: it may as well be "none of them".
    return reader.translate("response", meanings, advice, blanks=BLANKS)


def _meanings(labels: Sequence[object]) -> dict[Label, float]:
    return {
        as_label(label): code
        for code, own in enumerate(labels)
        for label in (own if isinstance(own, list | tuple) else [own])
    }


def _read_indicators(reader: Reader, columns: Sequence[str]) -> np.ndarray:
    if len(columns) != len(RESPONSES):
        raise InputError("response= takes one column, or three: suspect, filler and reject.")
    marked = []
    for name in columns:
        reader.columns["response"] = reader.find(name)
        if reader.columns["response"] is None:
            advice = suggest(name, reader.table.columns)
            raise InputError(f'{reader.name} has no column "{name}" for response. {advice}')
        marked.append(reader.flags("response") == 1)
        reader.refuse("response", np.sum(marked, axis=0) > 1, "marks a second response.")
    return np.where(np.any(marked, axis=0), np.argmax(marked, axis=0), np.nan)


def _put_designated(reader: Reader, size: np.ndarray, default: bool) -> np.ndarray:
    stated = reader.flags("designated") if "designated" in reader else np.full(len(reader), np.nan)
    designated = np.where(np.isnan(stated), default, stated == 1) | (size == 1)
    reader.put("designated", designated)
    of_lineups = designated[size > 1]
    if not len(of_lineups):
        sentence = ""
    elif of_lineups.all():
        sentence = "Target-absent lineups have a designated innocent suspect."
    elif of_lineups.any():
        sentence = "Some target-absent lineups have a designated innocent suspect."
    else:
        sentence = (
            "No innocent suspect is designated: the false-ID rate is the rate of all "
            "target-absent IDs over the lineup size."
        )
    reader.note("designated", sentence)
    return designated


def _put_picked(
    reader: Reader, response: np.ndarray, size: np.ndarray, suspect: np.ndarray
) -> None:
    picked = _read_place(reader, "picked", np.where(response == REJECT, np.inf, size))
    picked[response == REJECT] = np.nan
    is_id = response < REJECT
    reader.refuse("picked", is_id & (reader.numbers("picked") == 0), "is no face: the first is 1.")
    contradicts = (
        is_id & ~np.isnan(picked + suspect) & ((picked == suspect) != (response == SUSPECT))
    )
    reader.refuse(
        "picked", contradicts, "does not agree with that row's response and suspect position."
    )
    reader.put("picked", picked)


def _put_confidence(
    reader: Reader,
    response: np.ndarray,
    size: np.ndarray,
    count: np.ndarray,
    bins: int | list[float] | None,
    closed: str,
    surest: str | None,
) -> None:
    is_id = response < REJECT
    confidence = None
    if "confidence" in reader:
        confidence = read_confidence(reader, bins)
        if not reader.is_reread or "confidence" in reader.given:
            confidence = _without_sign(reader, confidence, is_id, bins)
        if surest is None and reader.layout is layouts.SDTLU:
            reader.fail(
                "confidence",
                "in sdtlu's files 1 is the highest confidence, and in powe(R)OC's, which have the "
                'same names, the lowest. Pass surest="lowest" if 1 is the surest, or else '
                'surest="highest".',
            )
        if surest == "lowest":
            mirror = np.nanmin(confidence) + np.nanmax(confidence)
            confidence = mirror - confidence
            reader.note("surest", f"Confidence is {mirror:g} minus {reader.title('confidence')}.")
            if isinstance(bins, list):  # they were given on the file's scale
                bins = [mirror - edge for edge in reversed(bins)]
                closed = "left" if closed == "right" else "right"
        reader.put("confidence", confidence)
    # Models grade a rejection by its confidence only where there is one face.
    graded = is_id | (response == REJECT) & (size == 1)
    if not put_ratings(reader, confidence, bins, closed, graded, count, afresh=surest == "lowest"):
        reader.put("rating", np.where(is_id, 0.0, np.nan))
        reader.record["ratings"] = ["any"]


def _without_sign(
    reader: Reader, confidence: np.ndarray, is_id: np.ndarray, bins: int | list[float] | None
) -> np.ndarray:
    """pyWitness stores the confidence of a showup's rejection as a negative number."""
    negative = confidence < 0
    if not negative.any() or (negative & is_id).any():
        return confidence
    if isinstance(bins, list) and bins[0] < 0:
        reader.fail(
            "confidence",
            "the negative confidence of rejections is read without its sign, so IDs and rejections "
            "share their bins. Give edges from 0 up.",
        )
    reader.note("sign", "The negative confidence of rejections was read without its sign.")
    return np.abs(confidence)
