"""One stretch of one chain: NumPyro's No-U-Turn transitions, under scales that are arguments."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.infer import hmc_util

from sdtjax.engine.evaluation import key_of
from sdtjax.engine.sampling.jumps import Proposal, jump
from sdtjax.engine.sampling.transport import Data, Target

STRETCH = 25

_DEEPEST = 10  # doublings of a path
_UNKNOWN = 1e300  # a potential so high that any real one replaces it
_NO_STATS: Any = {"diverging": np.False_, "n_steps": np.int64(0)} | dict.fromkeys(
    ("energy", "lp", "acceptance_rate", "step_size"), np.float64(0)
)


class Scales(NamedTuple):
    """The sampler moves y, and the position is centre + (root y[:head], tail y[head:])."""

    centre: Any
    root: Any
    tail: Any

    def position(self, y: Any) -> Any:
        head = len(self.root)
        parts = [y[..., :head] @ self.root.T, y[..., head:] * self.tail]
        return self.centre + y.__array_namespace__().concat(parts, axis=-1)

    def learn(self, y: np.ndarray, last: np.ndarray) -> tuple[Scales, np.ndarray]:
        """Scales under which the draws `y` are nearer to standard, and `last` in those."""
        count, head = len(y), len(self.root)
        sd = np.sqrt((count * y.var(axis=0) + 5) / (count + 5))
        covariance = np.cov(y[:, :head].T).reshape(head, head)
        trust = count / (count + 3 * head + 5)
        root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(sd[:head] ** 2))
        last = np.c_[np.linalg.solve(root, last[:, :head].T).T, last[:, head:] / sd[head:]]
        return self._replace(root=self.root @ root, tail=self.tail * sd[head:]), last


class Chain(NamedTuple):
    number: Any
    y: Any
    averaging: Any  # NumPyro's: the log step, its average, the mean error, a count, and a centre

    @classmethod
    def starting(cls, y: np.ndarray, log_step: float) -> Chain:
        """Several chains, stacked."""
        step = np.full(len(y), log_step)
        averaging = step, step, np.zeros(len(y)), np.zeros(len(y), int), step
        return cls(np.arange(len(y)), y, averaging)

    @property
    def log_step(self) -> float:
        return float(np.median(self.averaging[1]))


class Setting(NamedTuple):
    data: Data
    scales: Scales
    seed: Any
    target_accept: Any
    stretch: Any = 0
    is_warming: Any = True
    proposal: Proposal | None = None


def advance(target: Target, setting: Setting, chain: Chain) -> tuple[Chain, Any]:
    """The chain's new state, and its draws of y with their statistics."""
    data, scales, seed, target_accept, stretch, is_warming, proposal = setting
    kinetic, mass = hmc_util.euclidean_kinetic_energy, jnp.ones_like(chain.y)
    _, leap = hmc_util.velocity_verlet(
        lambda y: target.potential(data, scales.position(y)), kinetic
    )
    average = hmc_util.dual_averaging(gamma=0.1)[1]

    def unknown(y: Array) -> Any:
        return hmc_util.IntegratorState(y, mass, jnp.array(_UNKNOWN), mass)

    def move(state: Any, step: Array, key: Array) -> tuple[Any, Any, Any]:
        """The next state, the path's statistics, and whether that ends the transition.

        An unknown potential is found by one step of no length, so that it is compiled only once.
        If it is still unknown, the place is impossible, and the chain moves toward the mode.
        """
        is_known = state.potential_energy < _UNKNOWN
        most = jnp.where(is_known, _DEEPEST, 1), _DEEPEST
        tree = hmc_util.build_tree(leap, kinetic, state, mass, step * is_known, key, 1000.0, most)
        y = tree.z_proposal * jnp.where(tree.z_proposal_pe < _UNKNOWN, 1, 0.5)
        stats = {
            "diverging": tree.diverging,
            "energy": tree.z_proposal_energy,
            "lp": -tree.z_proposal_pe,
            "n_steps": tree.num_proposals,
            "acceptance_rate": tree.sum_accept_probs / tree.num_proposals,
            "step_size": step,
        }
        moved = state._replace(
            z=y, potential_energy=tree.z_proposal_pe, z_grad=tree.z_proposal_grad
        )
        can_retreat = jnp.isfinite(y).all() & (jnp.abs(y).max() > 1e-6)
        return moved, stats, is_known | ((tree.z_proposal_pe == _UNKNOWN) & ~can_retreat)

    def transition(carry: tuple, key: Array) -> tuple[tuple, Any]:
        (state, averaging), (first, second, third) = carry, jax.random.split(key, 3)
        state = state._replace(r=jax.random.normal(first, mass.shape))
        state, stats, _ = jax.lax.while_loop(
            lambda found: ~found[2],
            lambda found: move(found[0], jnp.exp(averaging[0]), second),
            (state, _NO_STATS, False),
        )
        y = state.z
        if proposal is not None:
            tail = jump(target, data, proposal, third, scales.position(y)) / scales.tail
            state = unknown(y.at[-len(tail) :].set(tail))
        learned = average(target_accept - stats["acceptance_rate"], averaging)
        return (state, jax.tree.map(partial(jnp.where, is_warming), learned, averaging)), (y, stats)

    keys = jax.random.split(key_of(seed, chain.number, stretch), STRETCH)
    (_, averaging), trace = jax.lax.scan(transition, (unknown(chain.y), chain.averaging), keys)
    return Chain(chain.number, trace[0][-1], averaging), trace
