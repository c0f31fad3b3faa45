"""The column names and labels of other lineup programs."""

import re

import pandas as pd

from sdtjax.tables.cells import fold
from sdtjax.tables.reader import Layout

PYWITNESS = Layout(
    "pyWitness",
    marks=("targetLineup", "responseType"),
    columns={
        "target_present": "targetLineup",
        "response": "responseType",
        "size": "lineupSize",
        "subject": "participantId",
        "rt": "responseTime",
    },
)
# sdtlu puts the highest confidence at 1. powe(R)OC has the same names, the other way round.
SDTLU = Layout(
    "sdtlu",
    marks=("id_type", "culprit_present"),
    columns={
        "target_present": "culprit_present",
        "response": "id_type",
        "confidence": "conf_level",
        "size": "lineup_size",
        "position": "suspect_position",
    },
)
R4LINEUPS = Layout(
    "r4lineups",
    marks=("target_present", "identification"),
    columns={
        "response": "identification",
        "size": "lineup_size",
        "position": "suspect_pos",
        "picked": "lineup_member",
    },
)
LAYOUTS = (PYWITNESS, SDTLU, R4LINEUPS)

PRESENT = ("present", "targetPresent", "culpritPresent", "TP", "CP", "guilty", "old", "target")
ABSENT = ("absent", "targetAbsent", "culpritAbsent", "TA", "CA", "innocent", "new", "lure")
# For a suspect ID, a filler ID and a rejection.
RESPONSE_LABELS = (
    ("suspect", "suspectId", "designateId", "innocentSuspect", "culprit", "target"),
    ("filler", "fillerId", "foil", "foilId"),
    ("reject", "rejectId", "rejection", "noId", "nonId", "notPresent"),
)
# With one face, there is no doubt whom a yes refers to.
SHOWUP_LABELS = ((1, "yes", "old"), (), (0, "no", "new"))

_PIVOT_ROW = re.compile(r"(target(?:present|absent))(\w+id)")


def is_pivot(table: pd.DataFrame) -> bool:
    """pyWitness's count table: a row for each outcome, and a column for each confidence."""
    if table.empty or fold(table.columns[0]) != "confidence":
        return False
    return all(_PIVOT_ROW.fullmatch(fold(cell)) for cell in table.iloc[:, 0])


def unpivot(table: pd.DataFrame) -> pd.DataFrame:
    outcomes = table.iloc[:, 0].map(fold).str.extract(_PIVOT_ROW)
    counts = table.iloc[:, 1:].assign(targetLineup=outcomes[0], responseType=outcomes[1])
    long = counts.melt(["targetLineup", "responseType"], var_name="confidence", value_name="count")
    return long.fillna({"count": 0})
