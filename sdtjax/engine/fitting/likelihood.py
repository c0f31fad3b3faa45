"""The log likelihood of rows, with its gradient and information, at the solver's points."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.binding.layout import Constants, Layout, Values
from sdtjax.engine.binding.rows import Rows
from sdtjax.engine.compiling import compiled
from sdtjax.engine.family import Arrays, Categorical, Params
from sdtjax.engine.fitting.solver import Evaluation
from sdtjax.numerics.normal import TINY
from sdtjax.numerics.rowwise import value_and_partials

_IMPOSSIBLE = 1e-14  # below this, a probability's slope is rounding error


def run_log_likelihood(layout: Layout, values: Values, constants: Constants, rows: Rows) -> Array:
    """Each run's part of the log likelihood, for bundled rows."""
    family, given, runs = layout.family, rows.inputs.given, len(rows.inputs.member)
    params = layout.row_parameters(values, constants, rows.inputs)
    params = {name: _each_row(own, len(rows.weight) // runs) for name, own in params.items()}
    if isinstance(family, Categorical):
        each = _multinomial(family.probabilities(params, given), rows)
    else:
        each = _weighted(family.log_prob(params, given, rows.response), rows.weight)
    return each.reshape(runs, -1).sum(axis=1)


def _each_row(value: Any, width: int) -> Any:
    # A known zero stays known.
    return value.repeat(width, axis=0) if isinstance(value, np.ndarray) else _repeat(value, width)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _repeat(value: Array, width: int) -> Array:
    return value.repeat(width, axis=0)


def _sum_runs(width: int, _: None, slopes: Array) -> tuple[Array]:
    """As a product: XLA would fuse a plain sum with the kernel, and then not vectorise either."""
    runs = slopes.reshape(len(slopes) // width, width, *slopes.shape[1:])
    return (jnp.einsum("rw...,w->r...", runs, jnp.ones(width)),)


_repeat.defvjp(lambda value, width: (_repeat(value, width), None), _sum_runs)


def _weighted(values: Array, weight: Array) -> Array:
    return jnp.where(weight > 0, values, 0.0) * weight


def _counts(rows: Rows) -> Array:
    return jnp.where(rows.weight[:, None] > 0, rows.response, 0.0)


def _multinomial(probabilities: Array, rows: Rows) -> Array:
    return jnp.sum(_counts(rows) * jnp.log(jnp.maximum(probabilities, TINY)), axis=-1)


class Likelihood(NamedTuple):
    layout: Layout
    constants: Constants
    rows: Rows

    def start_values(self) -> Array:
        layout, constants, rows = self
        categorical = isinstance(layout.family, Categorical)
        response = _counts(rows) if categorical else rows.response
        starts = layout.family.start(
            rows.inputs.given, response, rows.weight, layout.fixed(constants)
        )
        return layout.spread_out(starts)

    def evaluate(self, point: Array) -> Evaluation:
        if isinstance(self.layout.family, Categorical):
            return self._with_expected_information(point)
        return self._with_scores(point)

    def _predictors(self, coefficients: Array) -> Arrays:
        return self.layout.predictors(coefficients, self.rows.inputs)

    def _parameters(self, predictors: Arrays) -> Params:
        return self.layout.parameters(predictors, self.constants, len(self.rows.weight))

    def _coefficients(self, point: Array) -> Array:
        return self.layout.coefficients(point, self.constants)

    def _with_expected_information(self, point: Array) -> Evaluation:
        family, rows = self.layout.family, self.rows
        assert isinstance(family, Categorical)

        def probabilities(point: Array) -> Array:
            params = self._parameters(self._predictors(self._coefficients(point)))
            return family.probabilities(params, rows.inputs.given)

        p, slopes = jax.vmap(
            lambda direction: jax.jvp(probabilities, (point,), (direction,)), out_axes=(None, 0)
        )(jnp.eye(len(point)))
        # Without a barrier, XLA would compile the family's last steps once for each use below.
        p, slopes = jax.lax.optimization_barrier((p, slopes.reshape(len(point), -1)))
        gradient = jnp.sum(slopes * (_counts(rows) / jnp.maximum(p, TINY)).ravel(), axis=-1)
        precision = (rows.weight[:, None] / jnp.maximum(p, _IMPOSSIBLE)).ravel()
        return Evaluation(_multinomial(p, rows).sum(), gradient, (slopes * precision) @ slopes.T)

    def _with_scores(self, point: Array) -> Evaluation:
        """The information is the outer product of the rows' gradients, from one backward pass."""
        layout, _, (inputs, response, weight) = self

        def log_prob(predictors: Arrays) -> Array:
            return layout.family.log_prob(self._parameters(predictors), inputs.given, response)

        values, partials = value_and_partials(log_prob, self._predictors(self._coefficients(point)))
        # Fused with the joining below, the kernel would not be vectorised.
        values, partials = jax.lax.optimization_barrier((values, partials))
        scores = []
        for block in layout.blocks:
            own = partials[block.name].T  # [length, axis, rows]
            if block.kind != "constant":
                own = jnp.sum(inputs.matrices[block.name].T[:, None] * own, axis=2)
            scores.append(own.reshape(-1, len(weight)))
        score = jnp.where(weight > 0, jnp.concatenate(scores), 0.0)
        chain = jax.jacfwd(self._coefficients)(point)
        information = chain.T @ ((score * weight) @ score.T) @ chain
        return Evaluation(_weighted(values, weight).sum(), (score @ weight) @ chain, information)


def starting_points(layout: Layout, constants: Constants, rows: Rows) -> np.ndarray:
    return layout.point_at(np.asarray(_start_values(layout, constants, rows)), constants)


@compiled(static=1, runs_once=True)
def _start_values(layout: Layout, constants: Constants, rows: Rows) -> Array:
    return Likelihood(layout, constants, rows).start_values()
