"""Control flow for code that runs both at once, in NumPy, and compiled, in JAX."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax

Carry = TypeVar("Carry")


def while_loop(
    going: Callable[[Carry], Any], step: Callable[[Carry], Carry], carry: Carry
) -> Carry:
    if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(carry)):
        return jax.lax.while_loop(going, step, carry)
    while going(carry):
        carry = step(carry)
    return carry


def choose(condition: Any, this: Carry, that: Carry) -> Carry:
    """One of two trees of arrays."""
    if isinstance(condition, jax.Array):
        return jax.tree.map(lambda a, b: jax.numpy.where(condition, a, b), this, that)
    return this if condition else that
