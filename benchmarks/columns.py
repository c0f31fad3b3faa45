"""Reading the numeric tables that both sides of a comparison share."""

import numpy as np


def read_columns(file: str) -> dict[str, np.ndarray]:
    table = np.genfromtxt(file, delimiter=",", names=True)
    return {name: np.ascontiguousarray(table[name]) for name in table.dtype.names}


def read_rows(file: str) -> list[dict[str, float]]:
    columns = read_columns(file)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
