"""Metropolis moves that carry single subjects between separate peaks, which gradients cannot cross.

A subject with several very fast trials may have a short `t0`, or a long one and some guesses. Given
the population, the levels of the largest factor are independent, so all of them move at once.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sdtjax.engine.evaluation import key_of
from sdtjax.engine.parallel import lanes_for, spread
from sdtjax.engine.sampling.transport import Data, Target

_WIDEST = 6  # in more dimensions, a draw from a mixture is never accepted
_KERNELS, _COOLING_STEPS, _TRIES = 32, 250, 6


class Mixture(NamedTuple):
    """A mixture of normals for each level."""

    centres: Any  # [kernels, width, levels]
    sds: Any

    def draw(self, key: Array, units: Array) -> Array:
        first, second = jax.random.split(key)
        kernel = jax.random.randint(first, (1, 1, self.centres.shape[-1]), 0, len(self.centres))
        centre, sd = (jnp.take_along_axis(each, kernel, axis=0)[0] for each in self)
        return centre + sd * jax.random.normal(second, centre.shape)

    def log_density(self, units: Array) -> Array:
        squares = jnp.sum(((units - self.centres) / self.sds) ** 2, axis=1)
        return jax.nn.logsumexp(-squares / 2 - jnp.log(self.sds).sum(axis=1), axis=0)


class Shifts(NamedTuple):
    """Each level moves by the difference between two places where it stayed (ter Braak, 2006)."""

    places: Any  # [stays, width, levels]

    def draw(self, key: Array, units: Array) -> Array:
        pair = jax.random.randint(key, (2, 1, units.shape[-1]), 0, len(self.places))
        one, other = jnp.take_along_axis(self.places, pair, axis=0)
        return units + one - other

    def log_density(self, units: Array) -> Array:
        """A shift is as likely as its reverse."""
        return jnp.zeros(units.shape[-1])


Proposal = Mixture | Shifts


def propose_from(target: Target, data: Data, stays: np.ndarray, seed: int) -> Proposal:
    """From the positions [stays, draws, size] that were visited, and peaks found by annealing."""
    factor, rng = target.factors[-1], np.random.default_rng(seed)
    if factor.width > _WIDEST:
        return Shifts(stays.mean(axis=1)[:, -factor.size :].reshape(len(stays), factor.width, -1))
    positions = np.concatenate(stays)
    shared, lanes = (
        (data, positions.mean(axis=0), seed),
        lanes_for(32 * len(data.rows.weight), _KERNELS),
    )
    found = spread(_anneal, target, shared, np.arange(_KERNELS), lanes)
    visited = rng.choice(positions, _KERNELS)[:, -factor.size :].reshape(found.shape)
    centres = np.concatenate([found, visited])
    # Peaks differ in width, so kernels do too.
    sds = 0.7 * centres.std(axis=0).clip(1) ** rng.uniform(-0.7, 0.7, centres.shape)
    return Mixture(centres, sds)


def _split(target: Target, data: Data, position: Array) -> tuple[Array, Array, Any]:
    """The position's head, its tail [width, levels], and the levels' log density in the tail."""
    factor = target.factors[-1]
    head, tail = position[: -factor.size], position[-factor.size :]

    def log_density(units: Array) -> Array:
        value = target.level_log_density(data, jnp.concatenate([head, units.ravel()]))
        return jnp.where(jnp.isnan(value), -jnp.inf, value)

    return head, tail.reshape(factor.width, -1), log_density


def _metropolis(key: Array, held: tuple, tried: tuple, power: Any = 1.0) -> tuple:
    """Each is (units, log weight)."""
    accept = jnp.log(jax.random.uniform(key, held[1].shape)) < power * (tried[1] - held[1])
    return jax.tree.map(partial(jnp.where, accept), tried, held)


def _anneal(target: Target, shared: tuple, index: Array) -> Array:
    data, position, seed = shared
    _, start, log_density = _split(target, data, position)

    def step(held: tuple, each: tuple) -> tuple[tuple, None]:
        (first, second, third), power = jax.random.split(each[0], 3), each[1]
        reach = jnp.exp(jax.random.uniform(first, start.shape, minval=-2.5, maxval=1)) / power**0.5
        units = held[0] + reach * jax.random.normal(second, start.shape)
        return _metropolis(third, held, (units, log_density(units)), power), None

    keys = jax.random.split(key_of(seed, index), _COOLING_STEPS)
    powers = np.geomspace(0.05, 2, _COOLING_STEPS).clip(max=1)
    return jax.lax.scan(step, (start, jnp.full(start.shape[1], -jnp.inf)), (keys, powers))[0][0]


def jump(target: Target, data: Data, proposal: Proposal, key: Array, position: Array) -> Array:
    """The position's tail, after a few moves of each level."""
    _, current, log_density = _split(target, data, position)

    def attempt(held: tuple, each: tuple) -> tuple[tuple, None]:
        (first, second), is_first = jax.random.split(each[0]), each[1]
        # The first round only weighs the current units, so that the density is compiled once.
        units = jnp.where(is_first, current, proposal.draw(first, held[0]))
        weight = log_density(units) - proposal.log_density(units)
        return _metropolis(second, held, (units, weight)), None

    rounds = jax.random.split(key, _TRIES + 1), np.arange(_TRIES + 1) == 0
    unweighed = current, jnp.full(current.shape[1], -jnp.inf)
    return jax.lax.scan(attempt, unweighed, rounds)[0][0].ravel()
