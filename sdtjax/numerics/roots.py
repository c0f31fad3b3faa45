"""Roots of many increasing functions at once."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

_MOST_STEPS = 80
_LAST_STEP = 1e-6  # Newton's method leaves an error near the square of its last step


@jax.custom_jvp
def inverse_sqrt(x: Array) -> Array:
    """XLA turns 1 / sqrt(x) into rsqrt, which stops a whole loop from vectorising on many CPUs."""
    return jnp.sqrt(1 / x)


inverse_sqrt.defjvps(lambda change, value, _: -0.5 * value**3 * change)


def increasing_root(
    value_and_slope: Callable[[Array], tuple[Array, Array]], start: Array, reach: float
) -> Array:
    """Elementwise roots within `reach` of `start`: Newton steps, or bisection where they stray."""

    def step(state: tuple) -> tuple:
        x, lower, upper, _, count = state
        value, slope = value_and_slope(x)
        lower, upper = jnp.where(value < 0, x, lower), jnp.where(value < 0, upper, x)
        newton = x - value / slope
        # Steps that barely shrink the bracket can cycle, so later ones must land well inside it.
        margin = jnp.where(count < 8, 0.0, 0.02 * (upper - lower))
        inside = (newton >= lower + margin) & (newton <= upper - margin)
        moved = jnp.where(inside | (jnp.abs(newton - x) < _LAST_STEP), newton, (lower + upper) / 2)
        return moved, lower, upper, jnp.any(jnp.abs(moved - x) > _LAST_STEP), count + 1

    state = (start, start - reach, start + reach, jnp.array(True), 0)
    return jax.lax.while_loop(lambda state: state[3] & (state[4] < _MOST_STEPS), step, state)[0]
