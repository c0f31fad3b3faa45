"""Which of several models describes the same observations best."""

from __future__ import annotations

from itertools import permutations
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import chdtrc, softmax

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.display import NotedTable
from sdtjax.engine.results.fit import Fit
from sdtjax.engine.results.result import Inference
from sdtjax.errors import InputError, suggest

_TEST_COLUMNS = ["simple", "full", "chi2", "df", "p"]


class Comparison(NotedTable):
    """One row for each model, best first. `tests` has the likelihood-ratio tests of nested ones."""

    _metadata = [*NotedTable._metadata, "tests"]  # noqa: RUF012
    tests: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self)

    def test(self, simple: str, full: str) -> dict[str, Any]:
        """The likelihood-ratio test, for a pair that you know to be nested."""
        rows = self.set_index("model")
        for name in {simple, full} - set(rows.index):
            raise InputError(f'There is no model "{name}". {suggest(name, rows.index)}')
        if "k" not in rows or rows.k[full] <= rows.k[simple]:
            raise InputError(f"This test needs two fits, with more parameters in {full}.")
        chi2 = max(2 * (rows.loglik[full] - rows.loglik[simple]), 0)
        df = int(rows.k[full] - rows.k[simple])
        return dict(zip(_TEST_COLUMNS, (simple, full, chi2, df, chdtrc(df, chi2)), strict=True))


def compare(**results: Inference) -> Comparison:
    """`compare(full=fit, simple=other)`: fits by AIC, BIC and likelihood ratio, posteriors by LOO.

    Fits under `by=` are summed over their groups.
    """
    if len(results) < 2 or not all(isinstance(each, Inference) for each in results.values()):
        raise InputError("Name two or more fits or posteriors: compare(full=fit, simple=other).")
    fits = {name: each for name, each in results.items() if isinstance(each, Fit)}
    if fits and len(fits) < len(results):
        raise InputError("A fit and a posterior cannot be compared. Pass one kind.")
    (first, reference), *others = results.items()
    for name, other in others:
        _check_alike(f"{first} and {name}", reference, other)
    comparison = _by_likelihood(fits) if fits else _by_loo(results)
    if doubtful := [name for name, each in results.items() if not each.converged]:
        warning = f"NOT CONVERGED: {', '.join(doubtful)}. Do not rely on this comparison."
        comparison.after = [*comparison.after, warning]
    return comparison


def _check_alike(names: str, first: Inference, second: Inference) -> None:
    one, other = (each.binding.table.sort_index(kind="stable") for each in (first, second))
    if not one.index.equals(other.index):
        raise InputError(
            f"{names} scored different rows ({len(one):,} and {len(other):,}), so their "
            "likelihoods cannot be compared. Fit both to one table, with the same exclusions."
        )
    scored: list[Any] = [
        jax.tree.flatten((each.family.encode(rows), each.binding.counts(rows)))
        for each, rows in ((first, one), (second, other))
    ]
    if scored[0][1] != scored[1][1] or not all(map(np.array_equal, scored[0][0], scored[1][0])):
        raise InputError(
            f"{names} scored different outcomes, so their likelihoods cannot be compared. Give "
            "both the same data and bins, and drop any response column that only one model uses."
        )


def _by_likelihood(fits: dict[str, Fit]) -> Comparison:
    columns = ["loglik", "k", "n", "aic", "bic"]
    totals = [
        {name: fit.stats[name].sum(skipna=False) for name in columns} for fit in fits.values()
    ]
    table = pd.DataFrame(totals)
    table.insert(0, "model", list(fits))
    for name in ("aic", "bic"):
        table[f"delta_{name}"] = table[name] - table[name].min()
        table[f"{name}_weight"] = softmax(-table[f"delta_{name}"].to_numpy() / 2)
    k = dict(zip(fits, table["k"], strict=True))
    comparison = Comparison(table.sort_values("aic", ignore_index=True))
    tests = [
        comparison.test(simple, full)
        for simple, full in permutations(fits, 2)
        if k[simple] < k[full] and is_nested(fits[simple].binding, fits[full].binding)
    ]
    comparison.tests = pd.DataFrame(tests, columns=_TEST_COLUMNS)
    title = "Likelihood-ratio tests. Where the simple model sits at a bound, p is too large."
    comparison.after = [title, comparison.tests] if tests else []
    return comparison


def is_nested(simple: Binding, full: Binding) -> bool:
    """Whether each parameter of `full` can take every pattern that it has in `simple`."""
    if simple.family.describe() != full.family.describe():
        return False
    if not set(simple.members.columns) <= set(full.members.columns):
        return False
    fixed = simple.constants.fixed
    for name, value in full.constants.fixed.items():
        if name not in fixed or not np.array_equal(value, fixed[name]):
            return False
    for name, terms in full.terms.items():
        parameter = full.model.parameter(name)
        own = simple.terms[name].learned if name in simple.terms else np.ones((1, 1, 1))
        lead = np.broadcast_shapes(own.shape[:2], terms.learned.shape[:2])
        inner, outer = (np.broadcast_to(x, (*lead, x.shape[-1])) for x in (own, terms.learned))
        inner, outer = (x.reshape(lead[0] * lead[1], -1) for x in (inner, outer))
        outer = outer if parameter.intercept else np.c_[outer, np.ones(len(outer))]
        if not np.allclose(outer @ np.linalg.lstsq(outer, inner)[0], inner, atol=1e-6):
            return False
    return True


def _by_loo(posteriors: dict[str, Any]) -> Comparison:
    scores = {name: each.loo().sort_index(kind="stable") for name, each in posteriors.items()}
    count = next(iter(scores.values()))["count"].to_numpy()

    def total(values: pd.Series) -> tuple[float, float]:
        mean = np.average(values, weights=count)
        return mean * count.sum(), np.sqrt(count @ (values - mean) ** 2)

    best = max(scores.values(), key=lambda own: count @ own["elpd"])["elpd"].to_numpy()
    rows = [
        (name, *total(own.elpd), count @ own.p, *total(own.elpd - best), (own.pareto_k > 0.7).sum())
        for name, own in scores.items()
    ]
    columns = ["model", "elpd_loo", "se", "p_loo", "elpd_diff", "diff_se", "unreliable_rows"]
    table = pd.DataFrame(rows, columns=columns)
    comparison = Comparison(table.sort_values("elpd_loo", ascending=False, ignore_index=True))
    comparison.tests = pd.DataFrame(columns=_TEST_COLUMNS)
    comparison.before = ["Leave-one-out cross-validation. A higher elpd_loo predicts better."]
    if table["unreliable_rows"].any():
        comparison.after = ["Unreliable rows (Pareto k above 0.7) each move a posterior by much."]
    return comparison
