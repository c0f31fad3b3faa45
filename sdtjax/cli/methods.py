"""A methods paragraph for each kind of result, with its references."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from sdtjax import __version__, catalog, tables
from sdtjax.cli.report import Part
from sdtjax.cli.summaries import amount
from sdtjax.tables.exclusion import counted_reasons

if TYPE_CHECKING:  # `sdtjax roc` needs no JAX
    from sdtjax.engine.binding.bound import Binding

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


def of_posterior(posterior: Any, warmup: int) -> Sections:
    stats = posterior.stats.iloc[0]
    chains = int(stats["chains"])
    priors = posterior.priors.drop_duplicates(["name", "prior"])
    listed = _listed([f"{name} ~ {prior}" for name, prior in priors[["name", "prior"]].to_numpy()])
    agreement = f"R-hat was at most {stats['r_hat']:.3f}, and " * (chains > 1)
    method = (
        f"The priors were {listed}. We sampled the posterior by the No-U-Turn sampler, with "
        f"{_SOFTWARE} on NumPyro {version('numpyro')} {_cite(_NUMPYRO)}, in {chains} "
        f"chain{'s' * (chains > 1)} of {stats['draws'] // chains:,} draws after {warmup:,} of "
        f"warm-up (seed {posterior.seed}). {agreement}{stats['divergences']:,} draws diverged. "
        f"Every estimate rests on at least {stats['ess']:,.0f} effective draws. We report "
        "posterior means and central 95% intervals."
    )
    return _of_model(posterior, method, [_NUMPYRO])


def of_recovery(study: Any, source: str, seed: int) -> Sections:
    family = study.binding.family
    sentences = [
        f"We simulated {len(study.true):,} data sets of {study.found.n[0]:,.0f} observations from "
        f"the {model_name(family)} {_cite(*_sources(family))}, with {_SOFTWARE} (seed {seed}).",
        f"True values {source}.",
        *_model_sentences(study.binding),
        f"Each data set was fitted by maximum likelihood, and {study.converged:.1%} of the fits "
        "converged. Bias, error and the coverage of 95% Wald intervals are over those fits.",
    ]
    return _sections(sentences, _sources(family))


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


def fixed_values(binding: Binding) -> dict[str, str]:
    fixed = binding.constants.fixed.items()
    return {name: ", ".join(f"{x:g}" for x in value) for name, value in fixed if len(value)}


def _sources(family: Any) -> list[str]:
    """A family that joins several rules has a citation for each, and each ends with its pages."""
    return re.split(r"(?<=\d\.) (?=[A-Z])", family.citation)


def _of_model(result: Any, method: str, software: list[str]) -> Sections:
    family, sources = result.family, _sources(result.family)
    sentences = [
        f"We fitted the {model_name(family)} {_cite(*sources)} to {amount(result.table)}.",
        *_data_sentences(result.table),
        *_model_sentences(result.binding),
        method,
    ]
    return _sections(sentences, [*sources, *software])


def _model_sentences(binding: Binding) -> list[str]:
    options = [f"{name} {_plain(value)}" for name, value in binding.family.options().items()]
    free = [block.name for block in binding.layout.blocks]
    fixed = [f"{name} = {value}" for name, value in fixed_values(binding).items()]
    formulas = [each.text for each in binding.model.formulas.values()]
    return [
        f"The model had {_listed(options)}." * bool(options),
        f"We estimated {_listed(free)}" + f", with {_listed(formulas)}" * bool(formulas) + ".",
        f"We fixed {_listed(fixed)}." * bool(fixed),
    ]


def _data_sentences(table: pd.DataFrame) -> list[str]:
    left_out, labels = counted_reasons(table), tables.rating_labels(table)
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
