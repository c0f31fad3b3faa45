"""From the answers to each face to the outcome of a lineup, under a rule chosen afterwards."""

from typing import Any

import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.errors import InputError, check_option
from sdtjax.lineup.faces import Sequences
from sdtjax.lineup.lineups import read
from sdtjax.tables.coding import add_note, record
from sdtjax.tables.ratings import Bins
from sdtjax.tables.reader import Source

_RULES = {
    "first": "The ID is the first {}.",
    "last": "The ID is the last {}.",
    "highest": "The ID is the surest {}, and the earlier face in a tie.",
    "showup": "Each suspect or target-absent face is a showup, and an ID is a {}.",
    "remaining": "Until a witness's first ID, each face is a showup, and an ID is a {}.",
}


def score(
    faces: Source,
    rule: str = "first",
    threshold: float = 0,
    bins: Bins = None,
    stop: float | None = None,
    *,
    closed: str = "right",
    **options: Any,
) -> pd.DataFrame:
    """Turn a table of faces into a table of lineups.

    Args:
        faces: A table or file that `read_faces` takes, with `options` as its arguments.
        rule: Which ID counts: the "first", the "last" or the "highest" in confidence. Or else
            each face is scored as a "showup", or only those of the witnesses "remaining" without
            an ID; the result then has a row for each `face`.
        threshold: An ID is a yes with confidence above this. A negative threshold takes in the
            less sure of the noes, whose confidence is then negative. A missing answer is a no.
        bins, closed: As in `read`.
        stop: With the first ID, a yes with confidence at or below this is tentative. The ID is
            the first yes above it, or failing that the first tentative one.
    """
    check_option("rule", rule, tuple(_RULES))
    if stop is not None and (rule != "first" or stop < threshold):
        raise InputError('stop= needs rule="first", and cannot be below the threshold.')
    sequences = Sequences.of(faces, **options)
    has_confidence = "confidence" in sequences.faces
    if not has_confidence and (threshold != 0 or stop is not None or rule == "highest"):
        raise InputError(
            "This rule needs each answer's confidence. Pass confidence= with its column."
        )
    if rule in ("showup", "remaining"):
        scored = _as_showups(sequences, threshold, until_first=rule == "remaining")
    else:
        picked = pick(sequences.grid(sequences.signed()), rule, threshold, stop)
        scored = _as_lineups(sequences, picked, threshold)
    if not has_confidence:
        scored = scored.drop(columns="confidence")

    answer = f"yes with confidence above {threshold:g}" if has_confidence else "yes"
    if threshold < 0:
        answer = f"answer with signed confidence above {threshold:g}"
    sentence = _RULES[rule].format(answer)
    if stop is not None:
        sentence = f"The ID is the first yes above {stop:g}, or else the first {answer}."
    if unanswered := int(np.isnan(sequences.signed()).sum()):
        sentence += f" {unanswered:,} faces with no answer or no confidence count as no."
    add_note(scored, "rule", sentence)
    # The faces were searched for codes. Among IDs alone, a true -1 or 9 could look like one.
    record(scored, has_no_codes=True)
    return read(scored, bins, closed=closed)


def pick(
    signed: np.ndarray, rule: str = "first", threshold: float = 0, stop: float | None = None
) -> np.ndarray:
    """The place, from 0, of the ID in each row of signed confidences, or -1."""
    is_id = signed > threshold
    if rule == "highest":
        place = np.where(is_id, signed, -np.inf).argmax(axis=1)
    elif rule == "last":
        place = is_id.shape[1] - 1 - is_id[:, ::-1].argmax(axis=1)
    else:
        place = is_id.argmax(axis=1)
    place = np.where(is_id.any(axis=1), place, -1)
    if stop is None:
        return place
    firm = pick(signed, "first", stop)
    return np.where(firm >= 0, firm, place)


def _rejection_confidence(signed: np.ndarray, threshold: float) -> np.ndarray:
    """How sure a no was. A yes that fell short of the threshold is the least sure of noes."""
    return np.maximum(-signed, 0) + 0.0 if threshold >= 0 else np.full(len(signed), np.nan)


def _as_lineups(sequences: Sequences, picked: np.ndarray, threshold: float) -> pd.DataFrame:
    faces, lineups = sequences.faces, sequences.shared()
    is_id = picked >= 0
    is_showup = lineups["size"].to_numpy() == 1
    deciding = np.arange(len(lineups)), np.maximum(picked, 0)
    suspects = sequences.grid(faces["is_suspect"]) == 1
    position = np.where(suspects.any(axis=1), suspects.argmax(axis=1) + 1.0, np.nan)
    if "position" in lineups:
        stated = lineups["position"].to_numpy()
        position = np.where(np.isnan(position) & (stated > 0), stated, position)
    is_absent = ~lineups["target_present"].to_numpy()
    has_suspect = suspects.any(axis=1)
    # A lineup that ended early may not have reached its innocent suspect.
    is_unseen = np.bincount(sequences.lineup) < lineups["size"].to_numpy()
    any_designated = (has_suspect & is_absent & ~is_showup).any()
    signed = sequences.grid(sequences.signed())[deciding]
    rejection = np.where(is_showup, _rejection_confidence(signed, threshold), np.nan)
    lineups = lineups.assign(
        response=np.where(is_id, np.where(suspects[deciding], "suspect", "filler"), "reject"),
        confidence=np.where(is_id, signed, rejection),
        position=position,
        picked=np.where(is_id, picked + 1.0, np.nan),
        designated=any_designated & (has_suspect | is_unseen),
    )
    if "rt" in faces:
        lineups["rt"] = np.where(is_id | is_showup, sequences.grid(faces["rt"])[deciding], np.nan)
    return lineups


def _as_showups(sequences: Sequences, threshold: float, until_first: bool) -> pd.DataFrame:
    faces, signed = sequences.faces, sequences.signed()
    is_id = signed > threshold
    showups = faces.drop(columns=["choice", "stimulus", "position", "rating"], errors="ignore")
    showups = showups.assign(
        lineup_size=faces["size"],
        size=1,
        target_present=faces["stimulus"] == 1,
        response=np.where(is_id, "suspect", "reject"),
        confidence=np.where(is_id, signed, _rejection_confidence(signed, threshold)),
    )
    # Where a lineup has no suspect, each of its faces stands for one.
    is_suspect = faces["is_suspect"].to_numpy()
    has_suspect = (
        faces["target_present"] | (np.bincount(sequences.lineup, is_suspect) > 0)[sequences.lineup]
    )
    showups = tables.exclude(
        showups, has_suspect & ~is_suspect, "filler in a lineup with a suspect"
    )
    return _without_late(showups, sequences, threshold) if until_first else showups


def until_first_id(faces: Source, threshold: float = 0, **options: Any) -> pd.DataFrame:
    """The faces, with those excluded that a lineup ending at the first ID would not have shown.

    Witnesses answer differently once they have made an ID, so fit a model of faces to these.
    """
    sequences = Sequences.of(faces, **options)
    return _without_late(sequences.faces, sequences, threshold)


def _without_late(table: pd.DataFrame, sequences: Sequences, threshold: float) -> pd.DataFrame:
    first = pick(sequences.grid(sequences.signed()), "first", threshold)[sequences.lineup]
    is_late = (first >= 0) & (sequences.faces["face"].to_numpy() > first + 1)
    return tables.exclude(table, is_late, "shown after the first ID")
