"""Rows as the compiled code takes them: pooled where they are equal, and padded to a few sizes."""

from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from sdtjax.engine.binding.layout import Inputs

_RUNS, _MOST_PADDING = (64, 32, 16, 8, 4, 1), 0.06


class Rows(NamedTuple):
    inputs: Inputs
    response: Any  # counts [rows, outcomes] for a Categorical family
    weight: Any  # observations in each row; 0 for padding


def distinct(arrays: Any) -> tuple[np.ndarray, np.ndarray]:
    """For a tree of arrays, each row's index among the distinct rows, and the first row of each."""
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(arrays)]
    index = np.zeros(len(leaves[0]), np.int64)
    for leaf in leaves:
        for column in leaf.reshape(len(leaf), -1).T:
            if (column != column[0]).any():
                codes, values = pd.factorize(column, use_na_sentinel=False)
                index = pd.factorize(index * len(values) + codes)[0]
    first = np.empty(index.max() + 1, np.int64)
    first[index[::-1]] = np.arange(len(index))[::-1]
    return index, first


def take(arrays: Any, rows: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], arrays)


def pool(
    inputs: Inputs, outcome: np.ndarray, count: np.ndarray, outcomes: int, apart: Any = ()
) -> Rows:
    """Counts of each outcome in each distinct condition. Rows that differ in `apart` stay apart."""
    index, first = distinct((inputs, apart))
    cells = np.bincount(index * outcomes + outcome, count, len(first) * outcomes)
    counts = cells.reshape(len(first), outcomes)
    return Rows(take(inputs, first), counts, counts.sum(axis=1))


def padded_size(count: int) -> int:
    """One of two sizes to an octave, so that data sets of similar length share a compilation."""
    power = 1 << max(int(count) - 1, 1).bit_length()
    return power * 3 // 4 if 8 < count <= power * 3 // 4 else power


def pad(arrays: Any, size: int) -> Any:
    """Repeat the last row, which is valid, up to `size` rows."""
    return jax.tree.map(lambda leaf: leaf[np.minimum(np.arange(size), len(leaf) - 1)], arrays)


def gather(rows: Rows, index: np.ndarray, real: np.ndarray) -> Rows:
    """The rows at `index`, of any shape, with no weight where `real` is false."""
    chosen = take(rows, index)
    return chosen._replace(weight=chosen.weight * real)


def filled(rows: Rows, size: int) -> Rows:
    """With rows of no weight, up to `size`."""
    index, count = np.arange(size), len(rows.weight)
    return gather(rows, np.minimum(index, count - 1), index < count)


def bundle(rows: Rows, rounds_up: bool) -> Rows:
    """Equal runs of rows that share their parameters, which are then worked out once for each run.

    `given`, the response and the weight keep one entry for each row, and other inputs get one for
    each run. Runs are as long as they can be with little padding, unless their total `rounds_up`.
    """
    shared = rows.inputs._replace(given={})
    cell = distinct(shared)[0]
    sizes, order = np.bincount(cell), np.argsort(cell, kind="stable")
    spare = max(_MOST_PADDING * len(cell), rounds_up * (padded_size(len(cell)) - len(cell)))
    width = next(w for w in _RUNS if (-sizes % w).sum() <= spare)
    padded = sizes + -sizes % width
    if rounds_up:
        padded[-1] += (padded_size(padded.sum()) - padded.sum()) // width * width
    owner = np.arange(len(sizes)).repeat(padded)
    place = np.arange(len(owner)) - (np.cumsum(padded) - padded)[owner]
    index = order[(np.cumsum(sizes) - sizes)[owner] + np.minimum(place, sizes[owner] - 1)]
    each = gather(rows, index, place < sizes[owner])
    return each._replace(inputs=take(shared, index[::width])._replace(given=each.inputs.given))
