"""Roots of many increasing functions at once."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

_MOST_STEPS = 80


@jax.custom_jvp
def inverse_sqrt(x: Array) -> Array:
    """XLA turns 1 / sqrt(x) into rsqrt, which stops a whole loop from vectorising on many CPUs."""
    return jnp.sqrt(1 / x)


inverse_sqrt.defjvps(lambda change, value, _: -0.5 * value**3 * change)


def increasing_root(
    value_and_slope: Callable[[Array], tuple[Array, Array]],
    start: Array,
    reach: float,
    last_step: float = 1e-6,
) -> Array:
    """Elementwise roots within `reach` of `start`: Newton steps, or bisection where they stray.

    The error is near the square of `last_step`.
    """

    def step(state: tuple) -> tuple:
        x, lower, upper, _, count = state
        value, slope = value_and_slope(x)
        lower, upper = jnp.where(value < 0, x, lower), jnp.where(value < 0, upper, x)
        newton = x - value / slope
        # Steps that barely shrink the bracket can cycle, so later ones must land well inside it.
        margin = jnp.where(count < 8, 0.0, 0.02 * (upper - lower))
        inside = (newton >= lower + margin) & (newton <= upper - margin)
        moved = jnp.where(inside | (jnp.abs(newton - x) < last_step), newton, (lower + upper) / 2)
        return moved, lower, upper, jnp.any(jnp.abs(moved - x) > last_step), count + 1

    state = (start, start - reach, start + reach, jnp.array(True), 0)
    return jax.lax.while_loop(lambda state: state[3] & (state[4] < _MOST_STEPS), step, state)[0]
