"""Tables with a row for each face of a sequential lineup."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdtjax.lineup.lineups import DOUBTFUL_TIMES, read_presence
from sdtjax.tables.limits import MAX_LINEUP_SIZE
from sdtjax.tables.ratings import read_confidence
from sdtjax.tables.reader import Missing, Reader, Schema, Source
from sdtjax.tables.times import positive, seconds

FACE_ROLES = ("face", "choice", "stimulus", "is_suspect", "confidence", "rt")
FACES = Schema(
    roles=(*FACE_ROLES, "subject", "lineup", "size", "target_present", "position"),
    marks=(("face", "choice", "stimulus", "is_suspect", "size"),),
    constants=("size",),
)


def read_faces(
    source: Source,
    *,
    missing: Missing = (),
    unit: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    **roles: Any,
) -> pd.DataFrame:
    """Read the answers to each face of sequential lineups, keeping every row and column.

    The roles are `subject`, `face` (from 1), `choice` (yes or no) and `stimulus` (is this the
    culprit?), and optionally `confidence`, `rt`, `is_suspect` (for a designated innocent suspect)
    and `lineup` (where a subject saw several). Lineups that ended at the first yes also need
    `size`, `target_present` and, if it is known, the suspect's `position`. The other arguments
    are those of `read`.
    """
    reader = Reader(source, FACES, roles, missing=missing, decimal=decimal, sheet=sheet)
    reader.require("subject", "the witness")
    reader.require("face", "the place of each face in its lineup")
    reader.require("choice", "the yes or no to each face")
    reader.require("stimulus", "whether the face is the culprit's")
    face = reader.whole_numbers("face", 1, MAX_LINEUP_SIZE)
    stimulus = read_presence(reader, "stimulus")
    _refuse_gaps(reader, "face", np.isnan(face))
    _refuse_gaps(reader, "stimulus", np.isnan(stimulus))
    keys = [role for role in ("subject", "lineup") if role in reader]
    _refuse_gaps(reader, "subject", reader.raw("subject").isna().to_numpy())
    lineup = _number_lineups([reader.raw(role) for role in keys])
    reader.refuse(
        "face",
        pd.Index(lineup * (MAX_LINEUP_SIZE + 1) + face).duplicated(),
        "occurs twice for one subject. If subjects saw several lineups, pass lineup= with the "
        "column that tells them apart.",
    )

    size = _read_size(reader, face, lineup)
    is_suspect = (stimulus == 1) | (size == 1)
    if "is_suspect" in reader:
        is_suspect |= reader.flags("is_suspect") == 1
    reader.refuse(
        "is_suspect" if "is_suspect" in reader else "stimulus",
        is_suspect & (np.bincount(lineup, is_suspect)[lineup] > 1),
        "marks one of several suspects in a lineup, which can have only one.",
    )
    is_present = np.bincount(lineup, stimulus)[lineup] > 0
    if "target_present" in reader:
        stated = read_presence(reader, "target_present")
        reader.refuse(
            "target_present", is_present & (stated == 0), "has the culprit in its lineup."
        )
        is_present |= stated == 1
    else:
        reader.refuse(
            "face",
            (np.bincount(lineup)[lineup] < size) & ~is_present,
            "is in a lineup with faces missing, which may include the culprit's. Pass "
            "target_present= with the column that says.",
        )
    if "position" in reader:
        reader.put("position", reader.whole_numbers("position", 0, MAX_LINEUP_SIZE))

    choice = reader.flags("choice", yes=["old"], no=["new"])
    if "confidence" in reader:
        confidence = read_confidence(reader, None)
        reader.refuse("confidence", (confidence < 0) & (choice == 1), "is negative, but for a yes.")
        reader.put("confidence", np.abs(confidence))
    if "rt" in reader:
        reader.put("rt", positive(seconds(reader, "rt", unit, DOUBTFUL_TIMES)))
    for role in keys:
        reader.copy(role)
    reader.put("face", face.astype(np.int64))
    reader.put("choice", choice)
    reader.put("stimulus", stimulus)
    reader.put("is_suspect", is_suspect)
    reader.put("size", size.astype(np.int64))
    reader.put("target_present", is_present)
    return reader.finish()


def _refuse_gaps(reader: Reader, role: str, gaps: np.ndarray) -> None:
    if gaps.any():
        reader.fail(role, f"{reader.row(gaps)} has no usable value, and every face needs one.")


def _number_lineups(keys: list[pd.Series]) -> np.ndarray:
    """Each face's lineup, numbered from 0 in order of appearance."""
    number = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        number = pd.factorize(number * len(distinct) + codes)[0]
    return number


def _read_size(reader: Reader, face: np.ndarray, lineup: np.ndarray) -> np.ndarray:
    if "size" in reader:
        size = reader.whole_numbers("size", 1, MAX_LINEUP_SIZE)
        _refuse_gaps(reader, "size", np.isnan(size))
        reader.refuse("face", face > size, "is beyond the size of that lineup.")
        return size
    reader.refuse(
        "face",
        np.bincount(lineup)[lineup] < face.max(),
        f"is in a lineup with fewer than {face.max():g} rows, which may be smaller or may have "
        "ended early. Pass size= with a number or a column.",
    )
    return np.full(len(face), face.max())


@dataclass(frozen=True)
class Sequences:
    """Faces, arranged as one row for each lineup and one column for each place in it."""

    faces: pd.DataFrame
    lineup: np.ndarray  # for each face, its row here
    first: np.ndarray  # for each lineup, the first of its rows in `faces`

    @classmethod
    def of(cls, source: Source, **options: Any) -> "Sequences":
        faces = read_faces(source, **options)
        lineup = _number_lineups([faces[key] for key in ("subject", "lineup") if key in faces])
        return cls(faces, lineup, np.unique(lineup, return_index=True)[1])

    def grid(self, values: Any) -> np.ndarray:
        """A value of each face, as [lineup, place], with NaN where there is no face."""
        grid = np.full((len(self.first), self.faces["size"].max()), np.nan)
        grid[self.lineup, self.faces["face"].to_numpy() - 1] = np.asarray(values, dtype=float)
        return grid

    def signed(self) -> np.ndarray:
        """Each face's confidence, negative for a no. It is 1 and -1 if none was recorded."""
        sign = 2 * self.faces["choice"].to_numpy() - 1
        return sign * self.faces["confidence"].to_numpy() if "confidence" in self.faces else sign

    def shared(self) -> pd.DataFrame:
        """The columns that describe whole lineups, and for each the reason to exclude it."""
        own = {*FACE_ROLES, "correct", "rating", "confidence_rt", "excluded"}
        names = [name for name in self.faces if name not in own and self._is_shared(name)]
        shared = self.faces[names].iloc[self.first].reset_index(drop=True)
        reasons = self.faces["excluded"].groupby(self.lineup).first()
        return shared.assign(excluded=reasons.to_numpy(dtype=object, na_value=None))

    def _is_shared(self, name: str) -> bool:
        try:
            codes = pd.factorize(self.faces[name])[0]
        except TypeError:  # lists, say, which no analysis can group by
            return False
        return np.array_equal(codes, codes[self.first][self.lineup])
