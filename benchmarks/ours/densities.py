"""Our densities. Data and parameters are arguments, so the compiler can fold neither away."""

from collections.abc import Callable
from typing import Any

import jax

import sdtjax as sdt
from benchmarks.columns import read_columns
from benchmarks.ours.inputs import kernel_arguments
from benchmarks.ours.line import line_model, line_trials
from benchmarks.timing import best_of
from sdtjax.engine.binding.bound import bind
from sdtjax.engine.binding.layout import Values
from sdtjax.engine.fitting.likelihood import Likelihood, starting_points

_REPEATS = 20


def _log_density(params: dict[str, Any], trials: dict[str, Any]) -> jax.Array:
    kernel = sdt.diffusion.two_stage_logpdf if "tau" in params else sdt.diffusion.wiener_logpdf
    return kernel(**trials, **kernel_arguments(params))


def _time(function: Callable, *arguments: Any) -> dict[str, float]:
    compiled, arguments = jax.jit(function), jax.device_put(arguments)
    return best_of(lambda: jax.block_until_ready(compiled(*arguments)), _REPEATS)._asdict()


def density(trials: str, reference: str, params: dict[str, float], gradient: bool = False) -> dict:
    with_gradient = jax.value_and_grad(lambda *arguments: _log_density(*arguments).sum())
    observed, rows = read_columns(trials), read_columns(reference)
    timing = _time(with_gradient if gradient else _log_density, params, observed)
    checked = _log_density(*({name: rows[name] for name in part} for part in (params, observed)))
    return timing | {"reference": checked}


def within_fit(family: str) -> dict:
    """What the solver evaluates for the first subject, at its first starting point."""
    trials = line_trials()
    binding = bind(line_model(family), trials[trials["subject"] == trials["subject"].iloc[0]])
    layout, shared = binding.layout, (binding.constants, binding.rows())
    point = starting_points(layout, *shared)[0]

    def value(point: jax.Array, constants: Any, rows: Any) -> jax.Array:
        values = Values(layout.coefficients(point, constants)[None])
        params = layout.row_parameters(values, constants, rows.inputs)
        return layout.family.log_prob(params, rows.inputs.given, rows.response)

    def step(point: jax.Array, *shared: Any) -> Any:
        return Likelihood(layout, *shared).evaluate(point)

    return {
        "trials": len(shared[1].weight),
        "density": _time(value, point, *shared),
        "density and gradient": _time(step, point, *shared),
    }
