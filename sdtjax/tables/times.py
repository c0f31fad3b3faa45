"""Times, in seconds whatever the file has."""

import numpy as np

from sdtjax.errors import check_option
from sdtjax.tables.reader import Reader

_LARGE_CODES = (999, 9999, 99999)
_MIXED_SHARE = 0.02  # more than stray key presses, and less than one subject in 40


def seconds(
    reader: Reader, role: str, unit: str | None, doubtful: tuple[float, float] = (40, 100)
) -> np.ndarray:
    """A role's times. Without `unit`, a median above `doubtful` means milliseconds.

    Zero and negative times are returned as they are, for the caller to count.
    """
    check_option("unit", unit, (None, "s", "ms"))
    times = reader.numbers(role)
    stated = reader.record.get("in_seconds", [])
    if role in reader.constants:
        unit = "ms" if times[0] >= doubtful[1] else "s"
    elif role in stated and reader.columns[role] == role and reader.is_reread:
        return times
    elif unit is None:
        unit = _evident_unit(reader, role, times, doubtful)
    else:
        reader.record["in_seconds"] = [*stated, role]
    if unit == "s":
        return times
    reader.note(f"unit {role}", f"{reader.title(role)} was converted from milliseconds to seconds.")
    return times / 1000


def positive(times: np.ndarray) -> np.ndarray:
    """Times that can be real, and NaN for the others."""
    return np.where((times > 0) & np.isfinite(times), times, np.nan)


def _evident_unit(
    reader: Reader, role: str, times: np.ndarray, doubtful: tuple[float, float]
) -> str:
    is_real = ~np.isnan(positive(times))
    real = times[is_real]
    if not len(real):
        return "s"
    low, high = doubtful
    median = np.median(real)
    settle = 'Pass unit="s" or unit="ms".'
    if low < median < high:
        reader.fail(role, f"a median of {median:g} could be seconds or milliseconds. {settle}")
    if median <= low:
        reader.refuse(
            role,
            np.isin(times, _LARGE_CODES),
            'looks like a code among seconds. If so, list it in missing=; if not, pass unit="s".',
        )
    strays = is_real & (times >= 2 * high if median <= low else times < low / 4)
    if strays.sum() > max(2, _MIXED_SHARE * len(real)):
        reader.refuse(
            role,
            strays,
            f"is far from the median of {median:g}, as are {strays.sum() - 1:,} more: the column "
            f"seems to mix seconds and milliseconds. Convert one part. If it does not: {settle}",
        )
    return "s" if median <= low else "ms"
