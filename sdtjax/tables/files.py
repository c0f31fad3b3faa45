"""From a file to a plain table. Libraries find the encoding and dialect; we find the header."""

import csv
import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdtjax.errors import InputError, suggest
from sdtjax.tables.cells import BLANKS, AmbiguousNumber, as_numbers, composed, fold, tidy
from sdtjax.tables.limits import MAX_FILE_BYTES

FilePath = str | os.PathLike[str]
Grid = list[list[str]]

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_OTHER_PROGRAMS = {".sav", ".dta", ".rds", ".rda", ".rdata", ".mat", ".json", ".zip", ".gz", ".pkl"}
_DIALECT_SAMPLE = 20_000  # characters: detection is slow, and a few hundred rows settle it
_HEADER_WITHIN = 50  # filled rows


class Loaded(NamedTuple):
    table: pd.DataFrame
    rows: np.ndarray  # each row's number, as a spreadsheet shows it


def read_file(
    path: FilePath, *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """A text table, workbook or Parquet file, with numbers as numbers and no roles assigned."""
    return load(path, sheet=sheet, decimal=decimal).table


def load(
    path: FilePath,
    names: Collection[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
) -> Loaded:
    """The table in a file. Its header is the row that has most of the folded `names`."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path.name} is over {MAX_FILE_BYTES:,} bytes. Split it by subject.")
    if suffix in _OTHER_PROGRAMS:
        raise InputError(f"{path.name}: {suffix} files cannot be read. Save it as CSV or xlsx.")
    try:
        if suffix in _PARQUET:
            table = pd.read_parquet(path)
            return Loaded(table, np.arange(1, len(table) + 1))
        grid = _sheet(path, names, sheet) if suffix in _WORKBOOKS else _text(path)
    except InputError:
        raise
    except Exception as error:  # each parser has its own exceptions for a damaged file
        raise InputError(
            f"{path.name} cannot be read as a table ({type(error).__name__}: {error}). "
            "Save it again as CSV (UTF-8) or xlsx."
        ) from None
    return _tabulate(grid, names, decimal, path.name)


def _text(path: Path) -> Grid:
    import clevercsv
    from clevercsv.encoding import get_encoding

    # Detection sees only the start of a long file, so "ascii" may have accents further down.
    encoding = (get_encoding(path) or "ascii").replace("ascii", "utf-8")
    text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    if not text.strip():
        return []
    sample = text[: text.find("\n", _DIALECT_SAMPLE) + 1 or None]
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", " ", "|"])
    if dialect is None:
        raise ValueError("no column separator was found")
    delimiter = dialect.delimiter or ","
    lines = text.split("\n")
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    quote = dialect.quotechar if dialect.quotechar == "'" else '"'
    rows = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, quotechar=quote, skipinitialspace=True
    )
    return list(rows)


def _sheet(path: Path, names: Collection[str], sheet: str | None) -> Grid:
    book = pd.read_excel(
        path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
    )
    grids = {name: cells.fillna("").to_numpy().tolist() for name, cells in book.items()}
    if sheet is not None:
        if sheet not in grids:
            raise InputError(f'{path.name} has no sheet "{sheet}". {suggest(sheet, grids)}')
        return grids[sheet]
    named = {
        name: max(_matches(row, names) for row in grid[:_HEADER_WITHIN])
        for name, grid in grids.items()
        if grid
    }
    best = [name for name in named if named[name] == max(named.values())]
    if len(best) > 1:
        raise InputError(
            f"{path.name} has several sheets that could hold the data ({', '.join(best)}). "
            f'Name one, as in sheet="{best[0]}".'
        )
    return grids[best[0]] if best else []


def _matches(row: list[str], names: Collection[str]) -> int:
    return len({fold(cell) for cell in row}.intersection(names))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_index(rows: Grid, names: Collection[str]) -> int:
    """Titles are short, so among rows that name as many roles the first wide one is the header."""
    top = rows[:_HEADER_WITHIN]
    usual = np.median([_filled(row) for row in top])
    ranks = [(_filled(row) > usual / 2, _matches(row, names)) for row in top]
    # One word can match by chance, in a title or among the data.
    ranks = [(wide, matches if matches > 1 else 0) for wide, matches in ranks]
    return ranks.index(max(ranks))


def _tabulate(grid: Grid, names: Collection[str], decimal: str | None, file: str) -> Loaded:
    numbers = [number for number, row in enumerate(grid, 1) if "".join(row).strip()]
    rows = [grid[number - 1] for number in numbers]
    if len(rows) < 2:
        raise InputError(f"{file} has no data: it needs a row of column names, and rows below it.")
    start = _header_index(rows, names)
    header, rows, numbers = rows[start], rows[start + 1 :], numbers[start + 1 :]
    if _has_row_names(header, rows):
        header = ["", *header]
    width = len(header)
    for number, row in zip(numbers, rows, strict=True):
        if len(row) > width and "".join(row[width:]).strip():
            raise InputError(
                f"{file}, row {number}: {len(row)} cells, but the header has {width}. "
                "Put quotes around any cell that holds the separator, or save the file as xlsx."
            )
    even = [row if len(row) == width else (row + [""] * width)[:width] for row in rows]
    cells = np.array(even, dtype=object).reshape(len(rows), width)
    columns = {
        name: _typed(cells[:, index], decimal)
        for index, name in enumerate(_unique_names(header))
        if header[index].strip() or any(cells[:, index])
    }
    return Loaded(pd.DataFrame(columns), np.array(numbers))


def _has_row_names(header: list[str], rows: Grid) -> bool:
    """R's write.table starts each row with its name, and gives that column no heading."""
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _unique_names(header: list[str]) -> list[str]:
    """Names as pandas would give them: "Unnamed: 3" for a blank, "rt.1" for a second "rt"."""
    seen: Counter[str] = Counter()
    names = []
    for index, cell in enumerate(header):
        name = composed(cell) or f"Unnamed: {index}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def _typed(cells: np.ndarray, decimal: str | None) -> Any:
    """Numbers or booleans where every cell is one. The rest stays text, for a role to judge."""
    codes, distinct = pd.factorize(cells)
    words = [tidy(cell) for cell in distinct]
    if set(words) <= {"true", "false"}:
        return np.array([word == "true" for word in words], dtype=bool)[codes]
    try:
        numbers = as_numbers(words, decimal)
    except AmbiguousNumber:
        numbers = [None]
    if None not in numbers:
        values = np.array(numbers, dtype=float)
        if not np.array_equal(values, np.round(values)) or np.isinf(values).any():
            return values[codes]
        if np.abs(values).max() < 2**53:  # longer ones are identifiers, which rounding would merge
            return values.astype(np.int64)[codes]
    text = [None if w in BLANKS else composed(x) for x, w in zip(distinct, words, strict=True)]
    return np.array(text, dtype=object)[codes]
