"""The one optimiser: Newton-like ascent inside a box, as an optax transformation.

Far from the optimum, steps are preconditioned by the information, which needs first derivatives
only. Near it, BFGS updates turn that matrix into the true curvature. Iterates stay strictly inside
the box and still reach its faces fast (Coleman and Li, 1996). All of it maps under `vmap`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from sdtjax.numerics.sweep import solve

_NEAR = 4.0  # of twice the gain in log likelihood that a full step promises
_DONE = 1e-9
_MOST_STEPS = 400


class Evaluation(NamedTuple):
    value: Array
    gradient: Array
    information: Array


class State(NamedTuple):
    point: Array  # the best so far
    best: Evaluation
    curvature: Array
    promise: Array
    length: Array  # of the next step, as a share of the full one
    steps: Array

    @property
    def stationary(self) -> Array:
        return (self.promise < 1e3 * _DONE) & (self.best.value > -jnp.inf)


def bounded_newton(lower: Any, upper: Any) -> optax.GradientTransformationExtraArgs:
    """`update` takes the gradient, value and information at `params`, and leads to the next try."""

    def init(params: Any) -> State:
        zeros = jnp.zeros((len(params), len(params)))
        nothing = Evaluation(jnp.array(-jnp.inf), zeros[0], zeros)
        return State(params, nothing, zeros, jnp.array(jnp.inf), jnp.array(1.0), jnp.array(0))

    def update(updates: Any, state: Any, params: Any = None, **extra: Array) -> tuple[Array, State]:
        tried = Evaluation(extra["value"], updates, extra["information"])
        finite = jnp.isfinite(tried.value + jnp.trace(tried.information))
        change = jnp.where(finite, tried.value - state.best.value, -jnp.inf)
        better, near = change >= -1e-14 * jnp.abs(tried.value), state.promise < _NEAR
        better &= finite
        refined = _bfgs(state.curvature, params - state.point, state.best.gradient - tried.gradient)
        curvature = jnp.where(near & (change > -1), refined, state.curvature)
        curvature = jnp.where(better & ~near, tried.information, curvature)
        point, best = optax.tree.where(better, (params, tried), (state.point, state.best))

        # A gradient that points at a near bound is damped so that the step ends on that bound.
        ahead = jnp.where(best.gradient > 0, upper - point, point - lower)
        radius = jnp.clip(ahead, 1e-300, 2 + jnp.abs(point))
        step = solve(curvature + jnp.diag(jnp.abs(best.gradient) / radius), best.gradient)
        promise = jnp.sum(step * best.gradient)
        length = jnp.where(better, jnp.minimum(1.0, 4 * state.length), 0.3 * state.length)
        most = jnp.where(promise < _NEAR, 0.999, 0.9)
        step = optax.projections.projection_box(
            length * step, most * (lower - point), most * (upper - point)
        )
        return point + step - params, State(
            point, best, curvature, promise, length, state.steps + 1
        )

    return optax.GradientTransformationExtraArgs(init, update)


def _bfgs(curvature: Array, move: Array, fall: Array) -> Array:
    """With Powell's damping, which keeps the matrix positive where the surface is not concave."""
    expected = jnp.sum(curvature * move, axis=-1)
    thought, found = jnp.sum(move * expected), jnp.sum(move * fall)
    trust = jnp.where(found < 0.2 * thought, 0.8 * thought / (thought - found), 1.0)
    fall = trust * fall + (1 - trust) * expected
    found = trust * found + (1 - trust) * thought
    change = jnp.outer(fall, fall / found) - jnp.outer(expected, expected / thought)
    return jnp.where(thought > 1e-20, curvature + change, curvature)


def maximise(
    evaluate: Callable[[Array], Evaluation], starts: Array, lower: Any, upper: Any, thorough: Any
) -> State:
    """The best optimum from all `starts`, or without `thorough` the first that is found."""
    optimiser = bounded_newton(lower, upper)

    def step(carry: tuple[Array, Any]) -> tuple[Any, Any]:
        params, state = carry
        value, gradient, information = evaluate(params)
        updates, state = optimiser.update(
            gradient, state, params, value=value, information=information
        )
        return optax.apply_updates(params, updates), state

    def moving(carry: tuple[Array, State]) -> Array:
        state = carry[1]
        return (state.promise > _DONE) & (state.length > 1e-7) & (state.steps < _MOST_STEPS)

    def climb(carry: tuple[Array, State]) -> tuple[Array, State]:
        index, held = carry
        found = jax.lax.while_loop(moving, step, (starts[index], optimiser.init(starts[index])))[1]
        # Among equal heights, a search that came to rest is the one to keep.
        gain = found.best.value - held.best.value
        keep = (gain > jnp.where(held.stationary, 1e-6, -1e-6)) | (index == 0)
        return index + 1, optax.tree.where(keep, found, held)._replace(
            steps=held.steps + found.steps
        )

    def searching(carry: tuple[Array, State]) -> Array:
        return (carry[0] < len(starts)) & (thorough | ~carry[1].stationary)

    first: Any = (jnp.array(0), optimiser.init(starts[0]))
    return jax.lax.while_loop(searching, climb, first)[1]
