"""What a cell means: a number, a label or nothing, however it was typed."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

# Missing in any column. The others may be real labels ("None" as a kind of feedback), and are
# missing only among numbers or choices.
_SPREADSHEET_ERRORS = {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
BLANKS = frozenset({"", "na", "nan", "n/a", "<na>", *_SPREADSHEET_ERRORS})
NO_VALUE = BLANKS | {"none", "null", "undefined", ".", "-", "--", "[]"}

_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark} '\u2019\xa0\u202f]\d{{3}})+([{other}]\d*)?")
    for mark, other in (",.", ".,")
}
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# The minus sign, and the full-width forms that East Asian keyboards type.
_AS_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_TRUTH = {"true": 1.0, "false": 0.0}


class AmbiguousNumber(ValueError):
    """A cell such as 1,234, in a column that does not show which mark is the decimal one."""

    def __init__(self, cell: str) -> None:
        super().__init__(cell)
        self.cell = cell


def fold(text: object) -> str:
    """A name or a word without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-\ufeff]", "", tidy(text))


def composed(cell: object) -> str:
    """A cell's text, with one spelling for each accented letter: macOS writes another."""
    return normalize("NFC", str(cell).strip())


def tidy(cell: object) -> str:
    text = composed(cell).casefold()
    return text if text.isascii() else text.translate(_AS_ASCII)


def as_number(cell: str, decimal: str = ".") -> float | None:
    """A tidy cell's value, NaN if it is empty, and None if it is no number."""
    if cell in NO_VALUE:
        return math.nan
    cell = cell.removesuffix("%").rstrip()
    thousands = "," if decimal == "." else "."
    if _GROUPED[thousands].fullmatch(cell):
        cell = re.sub(rf"[^\d{decimal}+-]", "", cell)
    elif thousands in cell:
        return None
    cell = cell.replace(",", ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None


def as_numbers(cells: Sequence[str], decimal: str | None = None) -> list[float | None]:
    """`as_number` for a column's tidy cells, with the decimal mark that the column shows."""
    decimal = decimal or _decimal_mark(cells)
    return [as_number(cell, decimal) for cell in cells]


def _decimal_mark(cells: Sequence[str]) -> str:
    marked = [cell for cell in cells if ("," in cell or "." in cell) and cell not in NO_VALUE]
    for cell in marked:
        readings = [mark for mark in ".," if as_number(cell, mark) is not None]
        if len(readings) == 1:
            return readings[0]
    doubtful = [cell for cell in marked if _COULD_BE_THOUSANDS.fullmatch(cell)]
    if not doubtful:
        return "."
    mark = "," if "," in doubtful[0] else "."
    # Beside 850, "1.234" may well be a thousand and more. A comma is in doubt beside 85 too.
    least_digits = 2 if mark == "," else 3
    if any(cell.isdecimal() and len(cell) >= least_digits for cell in cells):
        raise AmbiguousNumber(doubtful[0])
    return mark


def as_label(cell: object) -> float | str:
    """One spelling for each category, so that 1, "1.0" and "TRUE" are the same label."""
    text = tidy(cell)
    if text in _TRUTH:
        return _TRUTH[text]
    number = None if text in NO_VALUE else as_number(text.replace(",", "."))
    return text if number is None else number


def show(value: object) -> str:
    """A cell as a message quotes it."""
    if isinstance(value, int | float | np.number):
        return f"{value:.12g}"
    text = " ".join(str(value).split())
    return f'"{text}"' if len(text) <= 40 else f'"{text[:37]}..."'
