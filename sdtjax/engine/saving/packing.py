"""Any DataFrame as bytes and back, with its dtypes, index and attrs, and with no pickle.

The bytes are an Arrow file. Cells that Arrow cannot hold exactly, as in a column that mixes numbers
and words, are written as JSON, and objects that JSON lacks become their text.
"""

import json
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

_KEY = b"sdtjax"
_INTERVAL = "pandas.Interval"
_EXACT_OBJECTS = {"string", "empty", "bytes", "date", "time", "decimal"}


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, skipkeys=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.tolist()
    if isinstance(value, pd.Interval) and isinstance(value.left, Real):  # as `pandas.cut` makes
        return {_INTERVAL: [value.left, value.right, value.closed]}
    return None if value is pd.NA or value is pd.NaT else str(value)


def _cell(text: str) -> Any:
    def interval(mapping: dict[str, Any]) -> Any:
        return pd.Interval(*mapping[_INTERVAL]) if _INTERVAL in mapping else mapping

    return json.loads(text, object_hook=interval)


def hashable(value: Any) -> Any:
    """What came from JSON, with its lists as tuples."""
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def pack(table: pd.DataFrame) -> np.ndarray:
    levels = [table.index.get_level_values(k) for k in range(table.index.nlevels)]
    sources = [*levels, *(column for _, column in table.items())]
    stored, forms = zip(*(_store(each) for each in sources), strict=True)
    about = {
        "index": table.index.names,
        "columns": table.columns.tolist(),
        "forms": forms,
        "attrs": table.attrs,
    }
    arrow = _to_arrow({str(place): column for place, column in enumerate(stored)})
    sink = pa.BufferOutputStream()
    labelled = arrow.replace_schema_metadata({**arrow.schema.metadata, _KEY: to_json(about)})
    feather.write_feather(labelled, sink, compression="zstd")
    return np.frombuffer(sink.getvalue(), np.uint8)


def unpack(packed: np.ndarray) -> pd.DataFrame:
    arrow = feather.read_table(pa.BufferReader(packed.tobytes()))
    about, stored = json.loads(arrow.schema.metadata[_KEY]), arrow.to_pandas()
    columns = [_restore(stored[str(place)], form) for place, form in enumerate(about["forms"])]
    depth = len(about["index"])
    table = pd.DataFrame(dict(enumerate(columns))).set_index(list(range(depth)))
    table.index.names = hashable(about["index"])
    table.columns = list(hashable(about["columns"]))
    table.attrs = about["attrs"]
    return table


def _to_arrow(columns: dict[str, pd.Series]) -> pa.Table:
    return pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)


def _store(values: pd.Series | pd.Index) -> tuple[pd.Series, str]:
    """A column that Arrow can hold, and the form that `_restore` undoes."""
    column = pd.Series(values.array, dtype=values.dtype)
    if column.dtype == object:
        if pd.api.types.infer_dtype(column) in _EXACT_OBJECTS:
            return column, "object"
    elif _arrow_holds(column):
        return column, "exact"
    elif isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(to_json), "json categories"
    return pd.Series([to_json(cell) for cell in column], dtype=object), "json"


def _arrow_holds(column: pd.Series) -> bool:
    try:
        _to_arrow({"column": column.iloc[:1]}).to_pandas()
    except (pa.ArrowException, TypeError):
        return False
    return True


def _restore(column: pd.Series, form: str) -> pd.Series:
    if form == "object":
        return column.astype(object).where(column.notna(), None)
    if form == "json":
        return pd.Series([_cell(text) for text in column], dtype=object)
    if form == "json categories":
        return column.cat.rename_categories(lambda text: hashable(_cell(text)))
    return column
