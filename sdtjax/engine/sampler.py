"""NumPyro's No-U-Turn sampler, run in short stretches so that chains can learn from each other."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.infer import hmc_util

from sdtjax.engine.binding import Binding
from sdtjax.engine.evaluation import key_of
from sdtjax.engine.parallel import progress_bar, spread
from sdtjax.engine.pilot import Laplace, laplace
from sdtjax.engine.population import Priors
from sdtjax.engine.posterior import Posterior
from sdtjax.engine.transport import Data, Draws, Target
from sdtjax.errors import InputError, check_count, check_share

MAX_NUMBERS = 500_000_000  # in all draws together
MAX_CROSSED_EFFECTS = 3000  # beside those of the largest grouping

_STRETCH = 25
_SCALE_UPDATES = (0.15, 0.35, 0.8)  # shares of the warm-up
_FIRST_STEP = 0.25


class _Scales(NamedTuple):
    """The sampler moves y, and the position is centre + (root y[:head], tail y[head:])."""

    centre: Any
    root: Any
    tail: Any

    @classmethod
    def of(cls, pilot: Laplace) -> _Scales:
        return cls(pilot.centre, pilot.root, np.ones(len(pilot.centre) - len(pilot.root)))

    def position(self, y: Any) -> Any:
        head = len(self.root)
        parts = [y[..., :head] @ self.root.T, y[..., head:] * self.tail]
        return self.centre + y.__array_namespace__().concat(parts, axis=-1)

    def learn(self, y: np.ndarray, last: np.ndarray) -> tuple[_Scales, np.ndarray]:
        """Scales under which the draws `y` are nearer to standard, and `last` in those."""
        count, head = len(y), len(self.root)
        sd = np.sqrt((count * y.var(axis=0) + 5) / (count + 5))
        covariance, trust = (
            np.cov(y[:, :head].T).reshape(head, head),
            count / (count + 3 * head + 5),
        )
        root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(sd[:head] ** 2))
        last = np.c_[np.linalg.solve(root, last[:, :head].T).T, last[:, head:] / sd[head:]]
        return self._replace(root=self.root @ root, tail=self.tail * sd[head:]), last


class _Chain(NamedTuple):
    index: Any
    y: Any
    averaging: Any  # the state of the step size's dual averaging


def sample(
    binding: Binding,
    draws: int,
    chains: int,
    seed: int,
    warmup: int,
    target_accept: float,
    progress: bool,
) -> Posterior:
    check_share("target_accept", target_accept)
    target, data, pilot = _prepare(
        binding, check_count("draws", draws, 4) * check_count("chains", chains)
    )
    warm, kept = (-(-count // _STRETCH) for count in (check_count("warmup", warmup, 50), draws))
    updates = {int(np.ceil(share * warm)) for share in _SCALE_UPDATES} - {warm}
    scales, index = _Scales.of(pilot), np.arange(chains)
    y = np.random.default_rng(seed).standard_normal((chains, len(pilot.centre)))
    state = _Chain(index, y, _averaging(np.log(_FIRST_STEP), chains))
    lanes, window = 1 if jax.default_backend() == "cpu" else chains, []
    with progress_bar((warm + kept) * _STRETCH, "draws", progress) as bar:
        for stretch in range(1, warm + kept + 1):
            shared = data, scales, (seed, stretch, stretch <= warm, target_accept)
            state, trace = spread(_advance, target, shared, state, lanes)
            window.append(trace)
            if stretch in updates:
                # The first stretch may still be on its way in.
                seen = np.concatenate([y for y, _ in window[stretch == len(window) > 1 :]])
                scales, y = scales.learn(seen.reshape(-1, seen.shape[-1]), state.y)
                state = state._replace(y=y)
            if stretch in updates or stretch == warm:
                log_step = np.median(state.averaging[1])
                state, window = state._replace(averaging=_averaging(log_step, chains)), []
            bar.update(_STRETCH)
    y, stats = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, :draws], *window)
    return Posterior(binding, _unpack(target, data, scales.position(y)), stats, seed)


def approximate(binding: Binding, draws: int, seed: int) -> Posterior:
    target, data, pilot = _prepare(binding, check_count("draws", draws, 4))
    y = np.random.default_rng(seed).standard_normal((1, draws, len(pilot.centre)))
    return Posterior(binding, _unpack(target, data, _Scales.of(pilot).position(y)), {}, seed)


def _prepare(binding: Binding, draws: int) -> tuple[Target, Data, Laplace]:
    if not binding.layout.size and not binding.group_terms:
        raise InputError("Every parameter is fixed, so there is nothing to sample.")
    _check_groups(binding)
    priors = Priors.of(binding)
    target = Target.of(binding, priors)
    if draws * sum(target.sizes) > MAX_NUMBERS:
        raise InputError(
            f"{draws:,} draws of {sum(target.sizes):,} parameters are more than the limit of "
            f"{MAX_NUMBERS:,} numbers. Ask for fewer draws."
        )
    if sum(target.sizes[3:-1]) > MAX_CROSSED_EFFECTS:
        raise InputError(
            f"Beside the largest grouping, the model has {sum(target.sizes[3:-1]):,} group "
            f"effects, and the limit is {MAX_CROSSED_EFFECTS:,}. Let fewer parameters vary."
        )
    data = Data(binding.constants, priors.mixing, binding.rows())
    pilot = laplace(binding, target, data)
    return target, data._replace(guides=pilot.guides), pilot


def _check_groups(binding: Binding) -> None:
    counts = binding.counts(binding.table)
    for term in binding.group_terms:
        name, sizes = term.groups.name, np.bincount(term.groups.index(binding.table), counts)
        if len(sizes) < 2:
            raise InputError(f"There is only one {name}. Leave (... | {name}) out.")
        if sizes[sizes <= 1].sum() > 0.9 * sizes.sum():
            raise InputError(
                f"With one observation for each {name}, the data cannot tell a {name}'s own "
                f"{term.parameter.name} from chance. Leave (... | {name}) out, or group by "
                "something that repeats."
            )


def _averaging(log_step: float, chains: int) -> tuple[np.ndarray, ...]:
    """NumPyro's state: the log step, its average, the mean error, a count, and where it is drawn."""
    step = np.full(chains, log_step)
    return step, step, np.zeros(chains), np.zeros(chains, int), step


def _advance(target: Target, shared: tuple, chain: _Chain) -> tuple[_Chain, Any]:
    data, scales, (seed, stretch, is_warming, target_accept) = shared
    kinetic, mass = hmc_util.euclidean_kinetic_energy, jnp.ones_like(chain.y)
    begin, leap = hmc_util.velocity_verlet(
        lambda y: target.potential(data, scales.position(y)), kinetic
    )
    average = hmc_util.dual_averaging(gamma=0.1)[1]

    def transition(carry: tuple, key: Array) -> tuple[tuple, Any]:
        (state, averaging), (first, second) = carry, jax.random.split(key)
        step = jnp.exp(averaging[0])
        state = state._replace(r=jax.random.normal(first, mass.shape))
        tree = hmc_util.build_tree(leap, kinetic, state, mass, step, second)
        accepted = tree.sum_accept_probs / tree.num_proposals
        learned = average(target_accept - accepted, averaging)
        averaging = jax.tree.map(partial(jnp.where, is_warming), learned, averaging)
        state = state._replace(
            z=tree.z_proposal, potential_energy=tree.z_proposal_pe, z_grad=tree.z_proposal_grad
        )
        stats = {
            "diverging": tree.diverging,
            "energy": tree.z_proposal_energy,
            "lp": -tree.z_proposal_pe,
            "n_steps": tree.num_proposals,
            "acceptance_rate": accepted,
            "step_size": step,
        }
        return (state, averaging), (tree.z_proposal, stats)

    # A start that is impossible is moved toward the pilot's mode, which is not.
    state = jax.lax.while_loop(
        lambda state: ~jnp.isfinite(state.potential_energy) & (jnp.abs(state.z).max() > 1e-6),
        lambda state: begin(state.z / 2, mass),
        hmc_util.IntegratorState(2 * chain.y, mass, jnp.array(jnp.inf), mass),
    )
    keys = jax.random.split(key_of(seed, chain.index, stretch), _STRETCH)
    (state, averaging), trace = jax.lax.scan(transition, (state, chain.averaging), keys)
    return _Chain(chain.index, state.z, averaging), trace


def _unpack(target: Target, data: Data, positions: np.ndarray) -> Draws:
    """For positions [chains, draws, size]."""
    flat, needed = positions.reshape(-1, positions.shape[-1]), data._replace(rows=None)  # type: ignore[arg-type]
    draws = spread(_values_at, target, needed, flat, 32)
    return jax.tree.map(lambda leaf: leaf.reshape(*positions.shape[:2], *leaf.shape[1:]), draws)


def _values_at(target: Target, data: Data, position: Array) -> Draws:
    return target.unpack(data, position)[0]
