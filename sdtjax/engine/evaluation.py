"""A family's functions of each row, at one or many sets of values, in bounded memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from sdtjax.engine.binding.layout import Constants, Inputs, Layout, Values
from sdtjax.engine.binding.rows import distinct, pad, padded_size, take
from sdtjax.engine.family import Categorical, Family, Params, draw_outcome
from sdtjax.engine.parallel import spread

_CHUNK, _FEWEST_ROWS, _MOST_LANES = 2**16, 16, 64


class Job(NamedTuple):
    """`function(layout, params, inputs, response, key)`, and whether its rows include noise.

    A job that `draws` gives probabilities, once for each condition, and each row gets an outcome.
    """

    function: Callable[..., Any]
    with_noise: bool
    chunk: int = _CHUNK
    draws: bool = False


def _log_prob(layout: Layout, params: Params, inputs: Inputs, response: Any, key: Array) -> Array:
    return layout.family.log_prob(params, inputs.given, response)


def _sample(layout: Layout, params: Params, inputs: Inputs, response: Any, key: Array) -> Any:
    return layout.family.sample(key, params, inputs.given)


def _predict(layout: Layout, params: Params, inputs: Inputs, response: Any, key: Array) -> Any:
    # A list, since JAX would sort a dictionary's keys.
    return [{name: value} for name, value in layout.family.predict(params, inputs.given).items()]


def _probabilities(layout: Layout, params: Params, inputs: Inputs, *_: Any) -> Array:
    assert isinstance(layout.family, Categorical)
    return layout.family.probabilities(params, inputs.given)


def _parameters(layout: Layout, params: Params, *_: Any) -> Params:
    return params


LOG_PROB, PARAMETERS = Job(_log_prob, True), Job(_parameters, True)
PROBABILITIES = Job(_probabilities, True, 2**11)
PREDICT = Job(_predict, False, 2**9)


def simulation(family: Family, with_noise: bool) -> Job:
    has_outcomes = isinstance(family, Categorical)
    return Job(_probabilities if has_outcomes else _sample, with_noise, draws=has_outcomes)


def key_of(seed: Any, *path: Any) -> Array:
    """The random key that a seed and a path of indices name."""
    key = jax.random.key(seed)
    for index in path:
        key = jax.random.fold_in(key, index)
    return key


def over_rows(
    job: Job,
    layout: Layout,
    constants: Constants,
    values: Values,
    inputs: Inputs,
    response: Any = None,
    seed: int = 0,
) -> Any:
    """The job's arrays [draws, rows, ...], for `values` that have a first axis of draws."""
    rows, draws = len(inputs.member), len(values.coefficients)
    size = min(job.chunk, padded_size(max(rows, _FEWEST_ROWS)))
    lanes = 1 if draws == 1 else min(_MOST_LANES, max(1, job.chunk // 4 // size))
    parts = []
    for start in range(0, rows, size):
        chunk = pad(take((inputs, response), slice(start, start + size)), size)
        condition = None
        if job.draws:
            condition, first = distinct(chunk)
            chunk = pad(take(chunk, first), padded_size(len(first)))
        shared = (constants, *chunk, condition, np.array([seed, start]))
        result = spread(_run, (job, layout), shared, (values, np.arange(draws)), lanes)
        parts.append(take(result, np.s_[:, : rows - start]))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *parts)


def _run(static: tuple[Job, Layout], shared: tuple, one: tuple[Values, Array]) -> Any:
    (job, layout), (values, draw) = static, one
    constants, inputs, response, condition, (seed, start) = shared
    params = dict(layout.row_parameters(values, constants, inputs))
    for parameter in layout.family.parameters():
        if parameter.noise and not job.with_noise:
            params[parameter.name] = np.zeros(params[parameter.name].shape)
    key = key_of(seed, draw, start)
    result = job.function(layout, params, inputs, response, key)
    return draw_outcome(key, result[condition]) if job.draws else result
