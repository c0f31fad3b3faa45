import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sdtjax.engine.saving.packing import pack, unpack

COLUMNS = {
    "floats": [0.5, np.nan, np.inf],
    "small integers": np.array([1, 2, 3], np.int8),
    "flags": [True, False, True],
    "nullable": pd.array([1, None, 3], "Int64"),
    "nullable flags": pd.array([True, None, False], "boolean"),
    "text": ["né/e", "=1+1", "\0"],
    "objects": pd.Series(["too slow", None, None], dtype=object),
    "nothing": pd.Series([None] * 3, dtype=object),
    "mixed": pd.Series([1, "1", 2.5], dtype=object),
    "huge": pd.Series([10**30, None, True], dtype=object),
    "nested": pd.Series([[1, 2], {"key": "f"}, None], dtype=object),
    "ordered": pd.Categorical(["hard", "easy", None], ["hard", "unused", "easy"], ordered=True),
    "mixed categories": pd.Categorical([2, "catch", 1], ["catch", 2, 1], ordered=True),
    "cut": pd.cut([1, 5, 9], [0, 4, 10]),
    "times": pd.date_range("2020-01-01", periods=3, tz="Europe/Berlin"),
    "durations": pd.to_timedelta([1, 2, None], unit="ms"),
    "dates": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
    "decimals": [Decimal("1.5"), Decimal("2.5"), None],
    "bytes": [b"\xff", b"", None],
    7: [1, 2, 3],
    ("two", "levels"): [1, 2, 3],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_exactly(name):
    table = pd.DataFrame({"rt": [0.3, 0.4, 0.5], name: COLUMNS[name]})
    pd.testing.assert_frame_equal(unpack(pack(table)), table)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([5, 5, 1], name="rt"),
        pd.Index(["a", 1, 2.5]),
        pd.MultiIndex.from_tuples([("s1", 1), ("s1", 2), ("s2", 1)], names=["subject", None]),
    ],
)
def test_the_index_and_attrs_come_back(index):
    table = pd.DataFrame({"rt": [0.3, 0.4, 0.5]}, index=index)
    table.attrs = {"sdtjax": {"scale": {"bins": [-np.inf, 1.0]}}}
    back = unpack(pack(table))
    pd.testing.assert_frame_equal(back, table)
    assert back.attrs == table.attrs


def test_other_objects_become_their_text():
    table = pd.DataFrame({"objects": [range(3), np.arange(2)], "complex": [1j, 2j]})
    assert unpack(pack(table)).to_dict("list") == {
        "objects": ["range(0, 3)", [0, 1]],
        "complex": ["1j", "2j"],
    }
