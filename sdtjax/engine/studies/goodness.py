"""How far counts are from what a fit expects."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy.special import chdtrc

from sdtjax.engine.binding.layout import Layout, Values
from sdtjax.engine.binding.rows import Rows, gather, pad, padded_size, pool, take
from sdtjax.engine.evaluation import PROBABILITIES, key_of, over_rows
from sdtjax.engine.family import Categorical
from sdtjax.engine.fitting.batches import lanes_of
from sdtjax.engine.fitting.estimation import estimate
from sdtjax.engine.parallel import spread
from sdtjax.engine.results.fit import Fit
from sdtjax.engine.studies.replication import simulate
from sdtjax.errors import InputError, check_columns, check_count
from sdtjax.numerics.normal import TINY

_POSSIBLE = 1e-7  # a cell below this, such as a rating that was never used, is no cell


def goodness_of_fit(fit: Fit, keep: Sequence[str], bootstrap: int, seed: int) -> dict[str, Any]:
    binding, family = fit.binding, fit.family
    if not isinstance(family, Categorical):
        raise InputError(f"{family.describe()} has no counts to test. Use plot() or compare().")
    table = binding.table[~family.partly_known(binding.table)]
    check_columns(table, keep)
    inputs, splits = binding.inputs(table), [pd.factorize(table[name])[0] for name in keep]
    rows = pool(
        inputs, family.encode(table), family.counts(table), binding.outcomes(inputs), splits
    )
    values = take(fit.values(), None)
    p = over_rows(PROBABILITIES, binding.layout, binding.constants, values, rows.inputs)[0]

    def by_member(each_row: np.ndarray) -> np.ndarray:
        return np.bincount(rows.inputs.member, each_row, len(fit.found.n))

    g2, chi2 = map(by_member, _statistics(rows, p))
    df = by_member(((p > _POSSIBLE).sum(axis=1) - 1) * (rows.weight > 0)).astype(int) - fit.found.k
    tested = np.where((df > 0) & fit.found.converged, df, np.nan)
    columns = {"g2": g2, "chi2": chi2, "df": df}
    columns |= {"p_g2": chdtrc(tested, g2), "p_chi2": chdtrc(tested, chi2)}
    columns["sparse_cells"] = by_member(
        ((p > _POSSIBLE) & (p * rows.weight[:, None] < 5)).sum(axis=1)
    ).astype(int)
    if check_count("bootstrap", bootstrap, 0):
        beyond = _bootstrap(fit, rows, bootstrap, seed) >= np.c_[g2, chi2][:, None] - 1e-6
        shares = np.where(np.isnan(tested), np.nan, (beyond.sum(axis=1).T + 1) / (bootstrap + 1))
        columns |= {"p_g2_bootstrap": shares[0], "p_chi2_bootstrap": shares[1]}
    return columns


def _statistics(rows: Rows, p: Any) -> tuple[Any, Any]:
    """Each row's G2 and chi-square."""
    xp, expected = p.__array_namespace__(), rows.weight[:, None] * p + TINY
    g2 = 2 * rows.response * (xp.log(rows.response + TINY) - xp.log(expected))
    return g2.sum(axis=1), ((rows.response - expected) ** 2 / expected).sum(axis=1)


def _bootstrap(fit: Fit, rows: Rows, count: int, seed: int) -> np.ndarray:
    """[members, count, statistic], for data simulated from each fit and fitted again."""
    layout, member = fit.binding.layout, rows.inputs.member
    size, results = padded_size(int(np.bincount(member).max())), []
    for index, truth in enumerate(fit.values().coefficients):
        own = np.append(np.flatnonzero(member == index), 0)
        padded = gather(rows, pad(own, size), np.arange(size) < len(own) - 1)
        shared = fit.binding.constants, padded.inputs, np.rint(padded.weight), truth, seed, index
        results.append(spread(_refit, layout, shared, np.arange(count), lanes_of(layout, size)))
    return np.array(results)


def _refit(layout: Layout, shared: tuple, replicate: Array) -> Array:
    assert isinstance(layout.family, Categorical)
    constants, inputs, weight, truth, seed, member = shared
    key = key_of(seed, member, replicate)
    rows = Rows(inputs, simulate(layout, constants, inputs, weight, truth, key), weight)
    point = estimate(layout, constants, rows, is_quick=True).point
    values = Values(layout.coefficients(point, constants)[None])
    p = layout.family.probabilities(layout.row_parameters(values, constants, inputs), inputs.given)
    return jnp.stack(_statistics(rows, p)).sum(axis=1)
