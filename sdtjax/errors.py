"""The one exception that bad input raises, and help with its wording."""

from collections.abc import Iterable
from difflib import get_close_matches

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
