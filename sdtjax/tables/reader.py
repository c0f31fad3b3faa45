"""One reading of a table: which column fills each role, and what the roles become."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, check_option, suggest
from sdtjax.tables import cells, files
from sdtjax.tables.coding import recorded, replace_record
from sdtjax.tables.limits import MAX_ROWS

Source: TypeAlias = pd.DataFrame | files.FilePath
Missing = Sequence[object] | Mapping[str, Sequence[object]]
Label = float | str

# No answer, time or position can be one of these. A signed confidence can: see `ratings`.
MISSING_CODES = (-99.0, -999.0, -9999.0)
# A plain list of missing codes leaves the design alone: 9 may be a subject or a lineup size too.
_ANSWERS = {"choice", "stimulus", "correct", "response", "confidence", "rt", "confidence_rt"}
_IF_A_CODE = 'If it marks a missing value, pass missing={{"{role}": [{cell}]}}.'
_YES: set[Label] = {1.0, "yes", "y"}
_NO: set[Label] = {0.0, "no", "n"}


@dataclass(frozen=True)
class Layout:
    """Another program's column names. It applies only where all of `marks` are present."""

    name: str
    marks: tuple[str, ...]
    columns: Mapping[str, str]


@dataclass(frozen=True)
class Schema:
    """The roles of one kind of table."""

    roles: tuple[str, ...]
    marks: tuple[tuple[str, ...], ...]  # a table that we wrote has all of one of these
    constants: tuple[str, ...] = ()  # roles that one value may fill
    layouts: tuple[Layout, ...] = ()

    def names(self) -> set[str]:
        known = (name for layout in self.layouts for name in layout.columns.values())
        return {*self.roles, *known}


class Reader:
    """Takes roles from a source, and collects the columns, notes and exclusions they become.

    The source is never changed, and any of its columns that a role overwrites with other values
    is kept as `<role>_original`.
    """

    def __init__(
        self,
        source: Source,
        schema: Schema,
        given: Mapping[str, Any],
        *,
        missing: Missing = (),
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> None:
        for role in [*given, *(missing if isinstance(missing, Mapping) else ())]:
            if role not in schema.roles:
                raise InputError(f'"{role}" is not a column role. {suggest(role, schema.roles)}')
        check_option("decimal", decimal, (None, ".", ","))
        self.given, self._missing, self._decimal = given, missing, decimal
        self._open(source, schema, sheet)
        self._written: dict[str, Any] = {}
        self._switched_off = {role for role, name in given.items() if name is None}
        self.reasons, is_ours = self._earlier_reasons()
        # Our own output is taken as it stands, or a role that was switched off would come back.
        self.is_reread = is_ours and any(
            all(name in self.table for name in marks) for marks in schema.marks
        )
        self.record = dict(recorded(self.table))
        self._notes = dict(self.record.get("notes", {}))
        self.layout: Layout | None = None
        self.columns: dict[str, Any] = {}
        self.constants: dict[str, Any] = {}
        self._assign(schema)

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, role: str) -> bool:
        return role in self.columns or role in self.constants

    def _open(self, source: Source, schema: Schema, sheet: str | None) -> None:
        if isinstance(source, pd.DataFrame):
            self.table, self._rows, self.name = source, source.index, "The table"
        elif isinstance(source, str | os.PathLike):
            named = [name for name in self.given.values() if isinstance(name, str)]
            names = {cells.fold(name) for name in [*schema.names(), *named]}
            self.table, self._rows = files.load(source, names, sheet, self._decimal)
            self.name = Path(source).name
        else:
            raise InputError(f"Expected a file name or a DataFrame, not a {type(source).__name__}.")
        if len(self.table) == 0:
            raise InputError(f"{self.name} has no rows.")
        if len(self.table) > MAX_ROWS:
            raise InputError(f"{self.name} has {len(self):,} rows. The limit is {MAX_ROWS:,}.")
        if self.table.columns.has_duplicates:
            twice = self.table.columns[self.table.columns.duplicated()][0]
            raise InputError(f'{self.name} has two columns named "{twice}". Rename one.')

    def _earlier_reasons(self) -> tuple[np.ndarray, bool]:
        """The reasons in `excluded`, and whether we wrote them. A lab's own may be flags."""
        if "excluded" not in self.table:
            return np.full(len(self), None, dtype=object), False
        codes, distinct = pd.factorize(self.table["excluded"])
        flags: dict[Label, str | None] = dict.fromkeys([*_NO, *cells.NO_VALUE])
        flags |= dict.fromkeys(_YES, "marked as excluded")
        labels = [cells.as_label(cell) for cell in distinct]
        reasons = [
            flags.get(label, str(cell)) for label, cell in zip(labels, distinct, strict=True)
        ]
        return np.array([*reasons, None], dtype=object)[codes], flags.keys().isdisjoint(labels)

    def _assign(self, schema: Schema) -> None:
        """An argument comes first, then a column of the role's own name, then a known layout."""
        if not self.is_reread:
            folded = {cells.fold(name) for name in self.table.columns}
            fitting = (x for x in schema.layouts if folded >= set(map(cells.fold, x.marks)))
            self.layout = next(fitting, None)
        for role, name in self.given.items():
            if name is not None and not isinstance(name, list | tuple):
                self._assign_given(role, name, role in schema.constants)
        taken = set(self.columns.values())
        from_layout = {}
        for role in (role for role in schema.roles if role not in self.given):
            column = role if role in self.table else None
            if not self.is_reread:
                column = self.find(role)
            if column is None and self.layout and role in self.layout.columns:
                column = from_layout[role] = self.find(self.layout.columns[role])
            if column is not None and column not in taken:
                self.columns[role] = column
            elif role in self.table:
                self._switched_off.add(role)
        used = [f'{role} is "{name}"' for role, name in from_layout.items() if role in self.columns]
        if self.layout and used:
            self.note("layout", f"Read in the layout of {self.layout.name}: {', '.join(used)}.")

    def _assign_given(self, role: str, name: Any, may_be_constant: bool) -> None:
        if np.ndim(name):
            raise InputError(f"{role}= takes the name of a column. Add the values to the table.")
        is_value = may_be_constant and not isinstance(name, str)
        if not is_value and (column := self.find(name)) is not None:
            self.columns[role] = column
        elif may_be_constant and (is_value or cells.as_label(name) in _YES | _NO):
            self.constants[role] = name
        elif may_be_constant and isinstance(cells.as_label(name), float):
            self.constants[role] = cells.as_label(name)
        else:
            advice = suggest(name, self.table.columns)
            raise InputError(f'{self.name} has no column "{name}" for {role}. {advice}')

    def find(self, name: object) -> Any:
        """The column with this name, or else the one that differs only in case and spacing."""
        if name in self.table:
            return name
        found = [column for column in self.table.columns if cells.fold(column) == cells.fold(name)]
        if len(found) > 1:
            raise InputError(
                f'{self.name} has both "{found[0]}" and "{found[1]}". Name the one to use exactly.'
            )
        return found[0] if found else None

    def require(self, role: str, meaning: str, example: str = '"its name"') -> None:
        if role not in self:
            columns = ", ".join(map(str, self.table.columns[:30]))
            raise InputError(
                f"{self.name} has no column for {role}, {meaning}. Pass {role}={example}. "
                f"Its columns are: {columns}."
            )

    def switch_off(self, role: str) -> None:
        """Leave a role unfilled, so that no later reading fills it either."""
        self.columns.pop(role, None)
        self._switched_off.add(role)

    def raw(self, role: str) -> pd.Series:
        if role in self.constants:
            return pd.Series(self.constants[role], index=self.table.index)
        return self.table[self.columns[role]]

    def title(self, role: str) -> str:
        """What the user calls a role."""
        return f'"{self.columns[role]}"' if role in self.columns else role

    def row(self, mask: np.ndarray) -> str:
        """The first row under `mask`: its number in a file, or its label in a DataFrame."""
        return f"row {self._rows[int(np.argmax(mask))]}"

    def fail(self, role: str, problem: str) -> NoReturn:
        if role in self.constants:
            raise InputError(f"{role}={self.constants[role]}: {problem}")
        if role in self.columns and role not in self.given and not self.is_reread:
            problem += (
                f" If this column is not the {role}, name the one that is, or pass {role}=None."
            )
        raise InputError(f'{self.name}, column "{self.columns.get(role, role)}": {problem}')

    def refuse(self, role: str, mask: np.ndarray, problem: str) -> None:
        """Stop at the first usable row under `mask`, if there is one, and quote its cell."""
        if mask.any() and (mask := mask & pd.isna(self.reasons)).any():
            cell = cells.show(self.raw(role).iloc[int(np.argmax(mask))])
            place = "it" if role in self.constants else f"{cell} in {self.row(mask)}"
            problem = problem.replace(_IF_A_CODE, _IF_A_CODE.format(role=role, cell=cell))
            self.fail(role, f"{place} {problem}")

    def _declared_missing(self, role: str) -> list[Label]:
        if isinstance(self._missing, Mapping):
            codes = self._missing.get(role, ())
        else:
            codes = self._missing if role in _ANSWERS else ()
        return [cells.as_label(code) for code in ([codes] if np.isscalar(codes) else codes)]

    def note_missing(self, role: str, mask: np.ndarray) -> None:
        if mask.any():
            codes = ", ".join(map(cells.show, self.raw(role)[mask].unique()))
            sentence = f"In {self.title(role)}, {codes} was read as missing ({mask.sum():,} rows)."
            self.note(f"missing {role} {codes}", sentence)

    def numbers(self, role: str, codes: Collection[float] = MISSING_CODES) -> np.ndarray:
        """A role's values as floats, with NaN where they are missing or among `codes`."""
        column, declared = self.raw(role), self._declared_missing(role)
        if pd.api.types.is_numeric_dtype(column.dtype):
            values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
        elif pd.api.types.is_timedelta64_dtype(column.dtype):
            values = column.dt.total_seconds().to_numpy(copy=True)
        else:
            values = self._parse(role, column, declared)
        coded = np.isin(values, [*codes, *(c for c in declared if isinstance(c, float))])
        self.note_missing(role, coded)
        values[coded] = np.nan
        return values

    def _parse(self, role: str, column: pd.Series, declared: list[Label]) -> np.ndarray:
        index, distinct = pd.factorize(column)
        words = ["" if (word := cells.tidy(cell)) in declared else word for cell in distinct]
        try:
            numbers = cells.as_numbers(words, self._decimal)
        except cells.AmbiguousNumber as doubt:
            self.fail(
                role,
                f'"{doubt.cell}" in {self.row(index == words.index(doubt.cell))} could have a '
                'decimal mark or a thousands mark. Pass decimal="." or decimal=",".',
            )
        is_word = np.array([*(number is None for number in numbers), False])[index]
        self.refuse(role, is_word, f"is not a number. Correct it. {_IF_A_CODE}")
        return np.array([*numbers, np.nan], dtype=float)[index]

    def whole_numbers(self, role: str, least: int, most: int) -> np.ndarray:
        values = self.numbers(role)
        wrong = (values < least) | (values > most) | (np.floor(values) < values)
        self.refuse(role, wrong, f"is not a whole number from {least} to {most}.")
        return np.where(wrong, np.nan, values)

    def labels(
        self, role: str, blanks: Collection[str] = cells.NO_VALUE
    ) -> tuple[np.ndarray, list[Label]]:
        """A role's distinct labels, and each row's index among them, which is -1 if missing."""
        index, distinct = pd.factorize(self.raw(role))
        spelled = [cells.as_label(cell) for cell in distinct]
        codes = {*MISSING_CODES, *self._declared_missing(role)}
        self.note_missing(role, np.array([*(label in codes for label in spelled), False])[index])
        found = [x for x in dict.fromkeys(spelled) if x not in codes and x not in blanks]
        places = {label: place for place, label in enumerate(found)}
        return np.array([*(places.get(label, -1) for label in spelled), -1])[index], found

    def translate(
        self,
        role: str,
        meanings: Mapping[Label, float],
        advice: str,
        blanks: Collection[str] = cells.NO_VALUE,
    ) -> np.ndarray:
        """Each row's meaning, or NaN. Words in `meanings` match whatever their spacing."""
        index, labels = self.labels(role, blanks)
        folded = {cells.fold(label): value for label, value in meanings.items()}
        known = [
            meanings.get(label, folded.get(cells.fold(label)) if isinstance(label, str) else None)
            for label in labels
        ]
        unknown = np.array([*(value is None for value in known), False])[index]
        self.refuse(role, unknown, f"is not understood. {advice}")
        return np.array([*known, np.nan], dtype=float)[index]

    def flags(self, role: str, yes: Collection[str] = (), no: Collection[str] = ()) -> np.ndarray:
        """1, 0 or NaN, from true and false, yes and no, or the words given."""
        meanings = dict.fromkeys([*_YES, *yes], 1.0) | dict.fromkeys([*_NO, *no], 0.0)
        return self.translate(role, meanings, f"Use 1 and 0. {_IF_A_CODE}")

    def put(self, name: str, values: Any) -> None:
        self._written[name] = values

    def copy(self, role: str) -> None:
        """Give a role's column the role's name, with its values as they are."""
        if role in self.columns and self.columns[role] != role:
            self.put(role, self.raw(role).array)

    def note(self, topic: str, sentence: str) -> None:
        self._notes[topic] = sentence

    def exclude(self, mask: np.ndarray, reason: str) -> None:
        if mask.any():
            self.reasons[mask & pd.isna(self.reasons)] = reason

    def finish(self, with_reasons: bool = True) -> pd.DataFrame:
        """The source with everything that was put, and the record of how."""
        table = self.table.copy()
        if with_reasons:
            self.put("excluded", pd.Series(self.reasons, index=table.index, dtype=object))
        for name in sorted(self._switched_off - self._written.keys()):
            if name in table:
                table = table.rename(columns={name: _spare_name(name, table)})
        for name, values in self._written.items():
            if name in table:
                old = self.table[name]
                is_same = _same(old, values)
                if is_same and _same_kind(old, values):
                    continue
                if not is_same and self._is_worth_keeping(name):
                    table[_spare_name(name, table)] = old.array
            table[name] = values
        replace_record(table, {**self.record, "notes": self._notes})
        return table

    def _is_worth_keeping(self, name: str) -> bool:
        if not self.is_reread:
            return True
        if name in ("rating", "excluded", "correct", "designated"):
            return False  # we made these from the others
        return self.columns.get(name) != name or f"{name}_original" not in self.table


def _spare_name(name: str, table: pd.DataFrame) -> str:
    while name in table:
        name += "_original"
    return name


def _same(column: pd.Series, values: Any) -> bool:
    old, new = column.to_numpy(), np.asarray(values)
    if old.dtype.kind in "biuf" and new.dtype.kind in "biuf":
        return np.array_equal(old, new, equal_nan=True)
    absent = pd.isna(old)
    return np.array_equal(absent, pd.isna(new)) and bool(np.all(old[~absent] == new[~absent]))


def _same_kind(column: pd.Series, values: Any) -> bool:
    is_text = values.dtype == object and isinstance(column.dtype, pd.StringDtype)
    return is_text or column.dtype == values.dtype
