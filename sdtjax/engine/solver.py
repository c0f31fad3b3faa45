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

from sdtjax.numerics.roots import inverse_sqrt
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


def typical_error(information: Array) -> Array:
    """Each coordinate's standard error with the others held, but at most 0.1."""
    return inverse_sqrt(jnp.maximum(jnp.diag(information), 100.0))


def maximise(
    evaluate: Callable[[Array], Evaluation], starts: Array, lower: Any, upper: Any, thorough: Any
) -> tuple[State, Array]:
    """The best optimum from all `starts`, or without `thorough` the first, and minus its Hessian.

    The Hessian comes from differences of the gradient. Each of its probes is a search of one step,
    so that `evaluate`, whose compilation is most of a first fit, is compiled once.
    """
    optimiser, (count, size) = bounded_newton(lower, upper), starts.shape

    def step(carry: tuple[Array, Any]) -> tuple[Any, Any]:
        params, state = carry
        value, gradient, information = evaluate(params)
        updates, state = optimiser.update(
            gradient, state, params, value=value, information=information
        )
        return optax.apply_updates(params, updates), state

    def search(carry: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
        index, held, change = carry
        is_probe, probed = index >= count, jnp.arange(size) == index - count
        inward = jnp.where(held.point - lower < upper - held.point, 1e-5, -1e-5)
        move = inward * typical_error(held.best.information) * probed
        start = jnp.where(is_probe, held.point + move, starts.at[index].get(mode="clip"))

        def moving(carry: tuple[Array, State]) -> Array:
            state, most = carry[1], jnp.where(is_probe, 1, _MOST_STEPS)
            return (state.promise > _DONE) & (state.length > 1e-7) & (state.steps < most)

        found = jax.lax.while_loop(moving, step, (start, optimiser.init(start)))[1]
        slope = (held.best.gradient - found.best.gradient) / move.sum()
        # Among equal heights, a search that came to rest is the one to keep.
        gain = found.best.value - held.best.value
        keep = ~is_probe & ((gain > jnp.where(held.stationary, 1e-6, -1e-6)) | (index == 0))
        held = optax.tree.where(keep, found, held)._replace(steps=held.steps + found.steps)
        following = jnp.maximum(
            index + 1, jnp.where(held.stationary & jnp.logical_not(thorough), count, 0)
        )
        return following, held, jnp.where(probed[:, None], slope, change)

    first: Any = (jnp.array(0), optimiser.init(starts[0]), jnp.zeros((size, size)))
    _, held, change = jax.lax.while_loop(lambda carry: carry[0] < count + size, search, first)
    return held, (change + change.T) / 2
