"""The one exception that bad input raises, and help with its wording."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

_MOST_LISTED = 20


class InputError(ValueError):
    """A file, table, formula or argument cannot be used. The message says why and what to do."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence for a name that is not among `known`: the nearest one, or else all of them."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return f"Choose from: {', '.join(names[:_MOST_LISTED])}{more}."


def check_count(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} is a whole number, {least} or more, not {value!r}.")
    return int(value)


def check_share(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"{name} lies between 0 and 1, as 0.95 does, but got {value!r}.")
    return value


def check_seed(seed: int) -> int:
    return check_count("seed", seed, 0)


def check_option(name: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        choices = ", ".join(f'"{each}"' for each in allowed if each is not None)
        raise InputError(f"{name}={value!r} is not known. Choose from: {choices}.")


def check_columns(table: Any, names: Iterable[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f'The table has no column "{name}". {suggest(name, table.columns)}')
