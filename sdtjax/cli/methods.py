"""A methods paragraph for each kind of result, with its references."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from sdtjax import __version__, catalog, tables
from sdtjax.cli.report import Part
from sdtjax.cli.summaries import amount

Sections = dict[str, list[Part]]

_JAX = (
    "Bradbury et al. (2018). JAX: Composable transformations of Python+NumPy programs. "
    "github.com/jax-ml/jax."
)
_NUMPYRO = (
    "Phan, Pradhan & Jankowiak (2019). Composable effects for flexible and accelerated "
    "probabilistic programming in NumPyro. arXiv:1912.11554."
)
_ROC = (
    "Gronlund, Wixted & Mickes (2014). Evaluating eyewitness identification procedures using ROC "
    "analysis. Current Directions in Psychological Science, 23."
)
_SOFTWARE = f"sdtjax {__version__}"


def of_fit(fit: Any) -> Sections:
    apart = f", separately for each {' and '.join(fit.by)}" if fit.by else ""
    converged = fit.stats["converged"]
    outcome = "The fit converged." if fit.converged else "The fit did not converge."
    if len(converged) > 1:
        outcome = f"Of the {len(converged):,} fits, {converged.sum():,} converged."
    method = (
        f"Parameters were estimated by maximum likelihood{apart}, with {_SOFTWARE} on JAX "
        f"{version('jax')} {_cite(_JAX)}. Standard errors come from the curvature of the log "
        f"likelihood at its peak, and intervals are 95% Wald intervals. {outcome}"
    )
    return _of_model(fit, method, [_JAX])


def of_rocs(
    lineups: pd.DataFrame, areas: pd.DataFrame, base_rate: float, draws: int, seed: int
) -> Sections:
    sentences = [
        f"We computed confidence ROCs {_cite(_ROC)} from {amount(lineups)}, with {_SOFTWARE}.",
        *_data_sentences(lineups),
        f"The accuracy of suspect IDs assumes a base rate of {base_rate:g}.",
    ]
    if len(areas):
        limit = areas["limit"].iloc[0]
        sentences.append(f"Partial areas under the ROC end at a false-ID rate of {limit:.3g}.")
    if draws:
        sentences.append(
            f"Intervals hold the middle 95% of {draws:,} bootstrap samples (seed {seed})."
        )
    if draws and len(areas) > 1:
        sentences.append("D is a difference between areas, over its bootstrap standard error.")
    return _sections(sentences, [_ROC])


def model_name(family: Any) -> str:
    return catalog.find(type(family).__name__).title


def fixed_values(result: Any) -> dict[str, str]:
    fixed = result.binding.constants.fixed.items()
    return {name: ", ".join(f"{x:g}" for x in value) for name, value in fixed if len(value)}


def _of_model(result: Any, method: str, software: list[str]) -> Sections:
    family, model = result.family, result.model
    # A family that joins several rules has a citation for each, and each ends with its pages.
    sources = re.split(r"(?<=\d\.) (?=[A-Z])", family.citation)
    options = [f"{name} {_plain(value)}" for name, value in family.options().items()]
    free = list(dict.fromkeys(result.binding.labels["parameter"]))
    fixed = [f"{name} = {value}" for name, value in fixed_values(result).items()]
    formulas = [each.text for each in model.formulas.values()]
    sentences = [
        f"We fitted the {model_name(family)} {_cite(*sources)} to {amount(result.table)}.",
        *_data_sentences(result.table),
        f"The model's settings were {_listed(options)}." * bool(options),
        f"We estimated {_listed(free)}" + f", with {_listed(formulas)}" * bool(formulas) + ".",
        f"We fixed {_listed(fixed)}." * bool(fixed),
        method,
    ]
    return _sections(sentences, [*sources, *software])


def _data_sentences(table: pd.DataFrame) -> list[str]:
    left_out = [f"{rows:,.0f} ({why})" for why, rows in tables.exclusions(table).to_numpy()]
    labels = tables.rating_labels(table)
    return [
        f"Before that we left out {_listed(left_out)}." * bool(left_out),
        f"Confidence had {len(labels)} levels: {_listed(labels)}." * (len(labels) > 1),
    ]


def _sections(sentences: Sequence[str], references: Sequence[str]) -> Sections:
    return {"Methods": [" ".join(filter(None, sentences))], "References": [*sorted(references)]}


def _cite(*references: str) -> str:
    cited = []
    for reference in references:
        authors, year = re.split(r" \((\d{4})\)", reference)[:2]
        cited.append(f"{authors.split(',')[0] + ' et al.' if ',' in authors else authors}, {year}")
    return f"({'; '.join(cited)})"


def _plain(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(': '.join(pair) for pair in value)})"
    return f'"{value}"'


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
