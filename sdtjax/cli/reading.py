"""From a file and the reading options to a table with roles."""

from collections.abc import Sequence
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from sdtjax import datasets, diffusion, lineup
from sdtjax.cli.options import Reading, items, number, pairs
from sdtjax.errors import InputError, suggest
from sdtjax.tables.cells import as_label, fold
from sdtjax.tables.coding import add_note

_FOR_LINEUPS = ("surest", "present", "responses", "score", "threshold")
_FOR_TRIALS = ("upper", "rt_limits")


def is_public(file: str) -> bool:
    return file in datasets.names() and not Path(file).is_file()


def read(file: str, field: ModuleType, reading: Reading, used: Sequence[str] = ()) -> pd.DataFrame:
    """Lineups or trials, as `field` says. The `used` columns may be spelled in any letter case."""
    given = {name: value for name, value in asdict(reading).items() if value is not None}
    if field is lineup:
        _refuse(given, _FOR_TRIALS, "is for trials, and this model takes lineups")
    else:
        _refuse(given, _FOR_LINEUPS, "is for lineups, and this model takes trials")
    only = pairs("--only", given.pop("only", None), "block=2,3")
    roles = _roles(given.pop("column", None))
    if clash := roles.keys() & {*asdict(reading), "source", "faces", "rule", "stop"}:
        raise InputError(f'"{min(clash)}" is not a column role. See --help for the roles.')
    if "missing" in given:
        given["missing"] = _missing(given["missing"])
    source = _source(file)
    table = (_lineups if field is lineup else _trials)(source, given, roles)
    for name in {*used, *only} - set(table):
        if len(alike := [column for column in table if fold(column) == fold(name)]) == 1:
            table[name] = table[alike[0]]
    for name, values in only.items():
        table = _keep(table, name, items(values))
    return table


def _source(file: str) -> Any:
    if is_public(file):
        return datasets.load(file)
    path = Path(file).expanduser()
    if not path.exists():
        known = [*map(str, Path(file).parent.glob("*.*")), *datasets.names()]
        for nearest in get_close_matches(file, known, n=1, cutoff=0.85):
            raise InputError(f"{file}: there is no such file. {suggest(file, [nearest])}")
    return path


def _lineups(source: Any, given: dict[str, Any], roles: dict[str, Any]) -> pd.DataFrame:
    has_faces = "face" in roles or (isinstance(source, pd.DataFrame) and "face" in source)
    if has_faces or given.keys() & {"score", "threshold"}:
        _refuse(given, ("surest", "present", "responses"), "is not for a table of faces")
        return lineup.score(source, given.pop("score", "first"), **given, **roles)
    if "responses" in given:
        given["responses"] = items(given["responses"])
    if len(indicators := items(roles.get("response") or "")) == 3:
        roles["response"] = indicators
    return lineup.read(source, **given, **roles)


def _trials(source: Any, given: dict[str, Any], roles: dict[str, Any]) -> pd.DataFrame:
    limits = given.pop("rt_limits", None)
    trials = diffusion.read(source, **given, **roles)
    if limits is None:
        return trials
    ends: Any = tuple(number(end, "--rt-limits") if end else None for end in items(limits))
    if len(ends) != 2 or not 0 <= (ends[0] or 0) < (float("inf") if ends[1] is None else ends[1]):
        raise InputError("--rt-limits takes the shortest and the longest time, as in 0.2,5.")
    return diffusion.exclude(trials, rt=ends)


def _refuse(given: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    for name in given.keys() & set(names):
        raise InputError(f"--{name.replace('_', '-')} {reason}. Leave it out.")


def _roles(texts: list[str] | None) -> dict[str, Any]:
    named = pairs("--column", texts, "rt=RT_dec")
    return {role: None if name in ("", "None", "none") else name for role, name in named.items()}


def _missing(texts: list[str]) -> list[str] | dict[str, list[str]]:
    if not any("=" in text for text in texts):
        return [code for text in texts for code in items(text)]
    by_role = pairs("--missing", texts, "choice=9, for every role or for none")
    return {role: items(codes) for role, codes in by_role.items()}


def _keep(table: pd.DataFrame, name: str, values: list[str]) -> pd.DataFrame:
    if name not in table:
        raise InputError(f'--only: there is no column "{name}". {suggest(name, table.columns)}')
    found = {cell: as_label(cell) for cell in table[name].dropna().unique()}
    for value in values:
        if as_label(value) not in found.values():
            raise InputError(f'--only: "{name}" is never {value}. {suggest(value, found)}')
    kept = [cell for cell, label in found.items() if label in map(as_label, values)]
    # The others are dropped and not excluded, or --by would report each as a fit that failed.
    rows = table[table[name].isin(kept)].copy()
    sentence = (
        f"Only the {len(rows):,} of {len(table):,} rows where {name} is {' or '.join(values)}"
    )
    add_note(rows, f"only {name}", f"{sentence} were taken.")
    return rows
