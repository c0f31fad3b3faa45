"""The one optimiser: Newton-like ascent inside a box, as an optax transformation.

Far from the optimum, steps are preconditioned by the information, which needs first derivatives
only. Near it, BFGS updates turn that matrix into the true curvature. Iterates stay strictly inside
the box and still reach its faces fast (Coleman and Li, 1996).

Given NumPy arrays it runs at once, with nothing to compile. Given JAX's, it maps under `vmap`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import optax

from sdtjax.numerics.control import choose, while_loop
from sdtjax.numerics.sweep import solve

_NEAR = 4.0  # of twice the gain in log likelihood that a full step promises
_DONE = 1e-9
_SAME_PEAK = 1e-3  # in log likelihood
_MOST_STEPS = 400


class Evaluation(NamedTuple):
    value: Any
    gradient: Any
    information: Any


class State(NamedTuple):
    point: Any  # the best so far
    best: Evaluation
    curvature: Any
    promise: Any
    length: Any  # of the next step, as a share of the full one
    steps: Any

    @property
    def stationary(self) -> Any:
        return (self.promise < 1e3 * _DONE) & (self.best.value > -np.inf)


def bounded_newton(lower: Any, upper: Any) -> optax.GradientTransformationExtraArgs:
    """`update` takes the gradient, value and information at `params`, and leads to the next try."""

    def init(params: Any) -> State:
        zeros = np.zeros((len(params), len(params)))
        nothing = Evaluation(np.float64(-np.inf), zeros[0], zeros)
        return State(params, nothing, zeros, np.float64(np.inf), np.float64(1), np.int64(0))

    def update(updates: Any, state: Any, params: Any = None, **extra: Any) -> tuple[Any, State]:
        xp = params.__array_namespace__()
        tried = Evaluation(extra["value"], updates, extra["information"])
        finite = xp.isfinite(tried.value + tried.information.trace())
        change = choose(finite, tried.value - state.best.value, -np.inf)
        better, near = finite & (change >= -1e-14 * abs(tried.value)), state.promise < _NEAR
        refined = _bfgs(state.curvature, params - state.point, state.best.gradient - tried.gradient)
        curvature = choose(near & (change > -1), refined, state.curvature)
        curvature = choose(better & ~near, tried.information, curvature)
        point, best = choose(better, (params, tried), (state.point, state.best))

        # A gradient that points at a near bound is damped so that the step ends on that bound.
        ahead = xp.where(best.gradient > 0, upper - point, point - lower)
        radius = ahead.clip(1e-300, 2 + abs(point))
        step = solve(curvature + xp.diag(abs(best.gradient) / radius), best.gradient)
        promise = (step * best.gradient).sum()
        length = choose(better, xp.minimum(1.0, 4 * state.length), 0.3 * state.length)
        most = choose(promise < _NEAR, 0.999, 0.9)
        step = (length * step).clip(most * (lower - point), most * (upper - point))
        return point + step - params, State(
            point, best, curvature, promise, length, state.steps + 1
        )

    return optax.GradientTransformationExtraArgs(init, update)


def _bfgs(curvature: Any, move: Any, fall: Any) -> Any:
    """With Powell's damping, which keeps the matrix positive where the surface is not concave."""
    expected = (curvature * move).sum(axis=-1)
    thought, found = (move * expected).sum(), (move * fall).sum()
    trust = choose(found < 0.2 * thought, 0.8 * thought / (thought - found), 1.0)
    fall = trust * fall + (1 - trust) * expected
    found = trust * found + (1 - trust) * thought
    change = fall[:, None] * (fall / found) - expected[:, None] * (expected / thought)
    return choose(thought > 1e-20, curvature + change, curvature)


def typical_error(information: Any) -> Any:
    """Each coordinate's standard error with the others held, but at most 0.1."""
    xp = information.__array_namespace__()
    return xp.sqrt(1 / xp.maximum(information.diagonal(), 100.0))


def maximise(
    evaluate: Callable[[Any], Evaluation], starts: Any, lower: Any, upper: Any, enough: int
) -> tuple[State, Any]:
    """The best optimum from `starts`, and minus its Hessian.

    If the first `enough` starts all come to rest at one height, the others are not tried.

    The Hessian comes from differences of the gradient. Each of its probes is a search of one step,
    so that `evaluate`, whose compilation is slow, is compiled once.
    """
    xp, (count, size) = starts.__array_namespace__(), starts.shape
    optimiser = bounded_newton(lower, upper)

    def step(carry: tuple[Any, Any]) -> tuple[Any, Any]:
        params, state = carry
        value, gradient, information = evaluate(params)
        updates, state = optimiser.update(
            gradient, state, params, value=value, information=information
        )
        return params + updates, state

    def search(carry: tuple[Any, State, Any, Any]) -> tuple[Any, State, Any, Any]:
        index, held, lowest, change = carry
        is_probe, probed = index >= count, np.arange(size) == index - count
        inward = xp.where(held.point - lower < upper - held.point, 1e-5, -1e-5)
        move = inward * typical_error(held.best.information) * probed
        start = choose(is_probe, held.point + move, starts[xp.minimum(index, count - 1)])

        def moving(carry: tuple[Any, Any]) -> Any:
            state, most = carry[1], choose(is_probe, 1, _MOST_STEPS)
            return (state.promise > _DONE) & (state.length > 1e-7) & (state.steps < most)

        found = while_loop(moving, step, (start, optimiser.init(start)))[1]
        slope = (held.best.gradient - found.best.gradient) / move.sum()
        # Among equal heights, a search that came to rest is the one to keep.
        gain = found.best.value - held.best.value
        keep = ~is_probe & ((gain > choose(held.stationary, 1e-6, -1e-6)) | (index == 0))
        held = choose(keep, found, held)._replace(steps=held.steps + found.steps)
        lowest = xp.minimum(lowest, found.best.value)
        agreed = held.stationary & (index + 1 >= enough) & (held.best.value - lowest < _SAME_PEAK)
        return (
            xp.maximum(index + 1, count * agreed),
            held,
            lowest,
            xp.where(probed[:, None], slope, change),
        )

    first: Any = (
        np.int64(0),
        optimiser.init(starts[0]),
        np.float64(np.inf),
        np.zeros((size, size)),
    )
    _, held, _, change = while_loop(lambda carry: carry[0] < count + size, search, first)
    return held, (change + change.T) / 2
