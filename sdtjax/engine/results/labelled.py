"""Posterior draws under the names that users know."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Block
from sdtjax.engine.binding.terms import INTERCEPT, GroupTerm, term_labels
from sdtjax.engine.sampling.transport import Draws, split
from sdtjax.numerics import correlation

_DRAWS = ("chain", "draw")


def population(binding: Binding, draws: Draws) -> tuple[pd.DataFrame, np.ndarray]:
    """The labels of coefficients, SDs and correlations, and their draws on the last axis."""
    terms = binding.group_terms
    sds = [(t.name, label, t.parameter.link.formula.name) for t in terms for label in t.labels]
    pairs = [(f"{t.name} correlation", pair, "natural") for t in terms for pair in _pairs(t)]
    labels = pd.DataFrame(
        [*binding.labels.to_numpy(), *sds, *pairs], columns=binding.labels.columns
    )
    reported = binding.layout.report(draws.coefficients, binding.constants)
    return labels, np.concatenate([reported, draws.sds, draws.correlations], axis=-1)


def _pairs(term: GroupTerm) -> list[str]:
    later, earlier = np.tril_indices(len(term.labels), -1)
    return [f"{term.labels[a]}, {term.labels[b]}" for a, b in zip(earlier, later, strict=True)]


def by_level(binding: Binding, draws: Draws, index: int) -> tuple[list[str], np.ndarray]:
    """A group term's parameter on the natural scale: labels, and draws [..., levels, labels].

    Where the terms are levels, each has a value. Otherwise there is one, at the group's average
    predictors.
    """
    term, effects = binding.group_terms[index], draws.effects[index]
    parameter, terms = term.parameter, binding.terms[term.parameter.name]
    block: Block = next(each for each in binding.layout.blocks if each.name == parameter.name)
    scale, own = parameter.link.formula, block.of(draws.coefficients)[..., None, :, :]
    own = scale.from_natural(own) if block.natural else own
    if block.natural and term.terms.labels in ([INTERCEPT], terms.labels):
        columns, linear = terms.labels, own + effects
    else:
        level = term.groups.index(binding.table)
        common, slopes = (
            pd.DataFrame(each.learned.mean(axis=1)).groupby(level).mean().to_numpy()[:, None]
            for each in (terms, term.terms)
        )
        columns, linear = [INTERCEPT], common.reshape(len(slopes), 1, -1) @ own + slopes @ effects
    natural = scale.to_natural(linear)
    return term_labels(parameter, columns), natural.reshape(*natural.shape[:-2], -1)


def dataset(binding: Binding, draws: Draws) -> xr.Dataset:
    """`v`; and for (... | subject), `v_subject`, `v_subject_effect`, `_sd` and `_correlation`."""
    variables: dict[str, xr.DataArray] = {}

    def add(name: str, values: np.ndarray, labels: list[str], **groups: Any) -> None:
        coordinates = {
            dim: np.arange(size) for dim, size in zip(_DRAWS, values.shape, strict=False)
        }
        coordinates |= groups
        if labels == [INTERCEPT]:
            variables[name] = xr.DataArray(values[..., 0], coordinates, list(coordinates))
        elif labels:
            coordinates[f"{name}_term"] = np.array(labels)
            variables[name] = xr.DataArray(values, coordinates, list(coordinates))

    reported = binding.layout.report(draws.coefficients, binding.constants)
    for block in binding.layout.blocks:
        terms, link = binding.terms[block.name], block.parameter.link
        add(block.name, reported[..., block.span], term_labels(block.parameter, terms.labels))
        if not block.natural and link.formula.name != "natural":
            average = link.formula.to_natural(terms.learned.mean(axis=(0, 1)) @ block.of(reported))
            add(f"{block.name}_average", average, term_labels(block.parameter, [INTERCEPT]))
    widths = [len(term.labels) for term in binding.group_terms]
    sds = split(draws.sds, widths)
    correlations = split(draws.correlations, list(map(correlation.size, widths)))
    for index, term in enumerate(binding.group_terms):
        group, effects = "_".join(term.groups.columns), draws.effects[index]
        name, levels = f"{term.parameter.name}_{group}", {group: term.groups.labels()}
        labels, natural = by_level(binding, draws, index)
        add(name, natural, labels, **levels)
        add(f"{name}_effect", effects.reshape(*effects.shape[:3], -1), term.labels, **levels)
        add(f"{name}_sd", sds[index], term.labels)
        add(f"{name}_correlation", correlations[index], _pairs(term))
    return xr.Dataset(variables)
