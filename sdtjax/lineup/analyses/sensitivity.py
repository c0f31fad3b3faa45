"""How far apart a model puts the culprit and an innocent suspect."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from sdtjax.engine.binding.layout import Inputs, Layout
from sdtjax.engine.evaluation import Job
from sdtjax.engine.family import Params
from sdtjax.errors import InputError, check_columns, check_option
from sdtjax.lineup.analyses.analysis import Analysis, Chart, compare_groups, tabulate
from sdtjax.lineup.analyses.source import is_result, model_draws, model_notes
from sdtjax.lineup.analyses.tally import By, as_list
from sdtjax.lineup.changed import Changed
from sdtjax.lineup.families.base import LineupFamily

_MEASURES = {"d_prime": "d'", "d_a": "$d_a$", "d_e": "$d_e$"}
_PARAMETERS = ("mu", "sigma", "mu_innocent")
_DRAWS = 2000


def discriminability(
    result: Any,
    by: By = (),
    *,
    measure: str = "d_a",
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """d', d_a and d_e in each condition that `mu`, `sigma` or `mu_innocent` depends on.

    With d = mu - mu_innocent, d' is d, d_a is d / sqrt((1 + sigma^2) / 2) and d_e is
    2 d / (1 + sigma). Faces that share their parameters share a row.

    Args:
        result: A fit, posterior or scenario of a lineup model.
        by: More columns to list.
        measure: The one that is plotted, and whose differences are tested in `.tests`.
        draws: Draws of the parameters for the intervals (2,000). 0 for none.
    """
    check_option("measure", measure, tuple(_MEASURES))
    family = result.family if is_result(result) else None
    if not isinstance(family, LineupFamily) or not family.parameters():
        raise InputError(
            "Discriminability is a property of a signal detection model. Pass the fit of one, "
            "such as Model(Independent()).fit(lineups), or use partial_auc, which needs none."
        )
    model = Changed(result)
    rows = model.rows()
    check_columns(rows, as_list(by))
    formulas = [each for name, each in result.model.formulas.items() if name in _PARAMETERS]
    used = set().union(*(formula.variables for formula in formulas))
    members = result.binding.members.columns
    names = [*members, *as_list(by), *(name for name in result.model.columns() if name in used)]
    if family.has_innocent and not family.hides_innocent and not rows["designated"].all():
        names.append("designated")
    names = list(dict.fromkeys(names))
    # The largest lineup of each condition has all of its faces.
    rows = rows.sort_values("size", ascending=False)
    rows = rows.drop_duplicates(names).sort_values(names) if names else rows[:1]

    inputs = result.binding.inputs(rows)
    inputs.given.update(family.given(rows.assign(target_present=False)))
    found = model.evaluate(_SEPARATION, inputs)
    notes = list(model_notes(result))
    if draws := model_draws(result, _DRAWS if draws is None else draws):
        drawn = model.evaluate(_SEPARATION, inputs, result.draw_values(draws, seed))
        notes.append(f"Intervals are from {draws:,} draws from the model.")
        if (is_open := _is_open(result, rows)).any():
            drawn[:, is_open] = np.nan
            notes.append("There is none where mu or sigma is unidentified, or at a bound.")
        found = np.concatenate([found, drawn])
    groups, found = _by_face(rows[names].reset_index(drop=True), found, rows["size"].to_numpy())
    d, sigma = np.moveaxis(found, -1, 0)
    measures = {"d_prime": d, "d_a": d / np.sqrt((1 + sigma**2) / 2), "d_e": 2 * d / (1 + sigma)}
    series = tuple(groups)
    return Analysis(
        f"Discriminability, with tests of {measure}" if len(groups) > 1 else "Discriminability",
        tabulate(groups, {}, measures, level),
        Chart(None, measure, ", ".join(series), f"{_MEASURES[measure]} (SD units)", series),
        notes,
        compare_groups(groups, measures[measure], level, "z"),
    )


def _separation(layout: Layout, params: Params, inputs: Inputs, *_: Any) -> Any:
    """[rows, faces, 2]: the culprit's lead over an innocent suspect, and the culprit's SD."""
    assert isinstance(layout.family, LineupFamily)
    rows = len(inputs.member)
    innocent = layout.family.suspect(params, inputs.given)[0]
    mu, sigma = params["mu"], params["sigma"]
    return jnp.stack(jnp.broadcast_arrays(mu - innocent, sigma), axis=-1).reshape(rows, -1, 2)


_SEPARATION = Job(_separation, with_noise=True)


def _is_open(result: Any, rows: pd.DataFrame) -> np.ndarray:
    """The rows whose fit leaves one of the parameters without a standard error."""
    params = result.params
    if "status" not in params:
        return np.zeros(len(rows), bool)
    lacking = params["parameter"].isin(_PARAMETERS) & (params["status"] != "ok")
    by_member = lacking.to_numpy().reshape(len(result.binding.members.keys), -1).any(axis=1)
    return by_member[result.binding.members.index(rows)]


def _by_face(
    groups: pd.DataFrame, found: np.ndarray, sizes: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """A group for each run of faces that have the same values, from [draw, group, face, 2]."""
    groups.attrs = {}
    if found.shape[2] == 1:
        return groups, found[:, :, 0]
    runs = []
    for group, (values, size) in enumerate(zip(found[0], sizes, strict=True)):
        starts = np.flatnonzero(np.diff(values[:size], axis=0, prepend=np.nan).any(axis=1))
        for first, last in zip(starts + 1, [*starts[1:], size], strict=True):
            runs.append((group, first - 1, f"{first}" if first == last else f"{first} to {last}"))
    index, faces, labels = map(list, zip(*runs, strict=True))
    return groups.iloc[index].assign(face=labels).reset_index(drop=True), found[:, index, faces]
