"""Chains run in short stretches, so that they can learn from each other and from their faults."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
from jax import Array

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.population import Priors
from sdtjax.engine.binding.rows import bundle, filled, padded_size, take
from sdtjax.engine.family import Categorical
from sdtjax.engine.parallel import progress_bar, spread
from sdtjax.engine.results.posterior import MOST_DIVERGENT, Posterior
from sdtjax.engine.sampling import jumps
from sdtjax.engine.sampling.nuts import STRETCH, Chain, Scales, Setting, advance
from sdtjax.engine.sampling.pilot import laplace
from sdtjax.engine.sampling.transport import Data, Draws, Target
from sdtjax.errors import InputError, check_count, check_seed, check_share

MAX_NUMBERS = 500_000_000  # in all draws together
MAX_CROSSED_EFFECTS = 3000  # beside those of the largest grouping

_SCALE_UPDATES = (0.15, 0.35, 0.8)  # shares of the warm-up
_FIRST_STEP, _SHRINK, _MOST_SHRINKS = 0.25, 0.6, 3
_MOST_THINNING = 4
_MOST_ROUNDED_ROWS = 2048
_EARLY_LOOK = 8  # stretches


def sample(
    binding: Binding,
    draws: int,
    chains: int,
    seed: int,
    warmup: int,
    target_accept: float,
    progress: bool,
) -> Posterior:
    """Draws that diverge, or in which a subject is stuck, become warm-up for a better run."""
    check_share("target_accept", target_accept)
    check_seed(seed)
    warm = -(-check_count("warmup", warmup, 50) // STRETCH)
    kept = -(-check_count("draws", draws, 4) // STRETCH)
    priors = Priors.of(binding)
    target, data, scales = _prepare(binding, priors, draws * check_count("chains", chains))
    with progress_bar((warm + kept) * STRETCH, "draws", progress) as bar:
        run, shrinks = _Run(target, Setting(data, scales, seed, target_accept), chains, bar), 0
        run.warm_up(warm)
        while len(run.window) < kept:
            run.advance(is_warming=False)
            if run.divergences > MOST_DIVERGENT * chains * draws and shrinks < _MOST_SHRINKS:
                bar.total, shrinks = bar.total + len(run.window) * STRETCH, shrinks + 1
                run.begin_window(_SHRINK)
            elif len(run.window) in (_EARLY_LOOK, kept) and run.needs_jumps():
                bar.total += (len(run.window) + warm // 2) * STRETCH
                run.add_jumps()
                run.warm_up(warm // 2)
                shrinks = 0
        thinning = 1
        while thinning < _MOST_THINNING and _mixes_slowly(run.trace(thinning)[0], margin=0.6):
            bar.total, thinning = bar.total + kept * STRETCH, thinning + 1
            for _ in range(kept):
                run.advance(is_warming=False)
    y, stats = jax.tree.map(lambda leaf: leaf[:, :draws], run.trace(thinning))
    values = _unpack(target, data, run.setting.scales.position(y))
    return Posterior(binding, values, stats, seed, priors.table.to_dict("list"))


class _Run:
    """The chains, what they have learned, and the stretches since they last learned."""

    def __init__(self, target: Target, setting: Setting, chains: int, bar: Any) -> None:
        self.target, self.setting, self._bar = target, setting, bar
        y = np.random.default_rng(setting.seed).standard_normal((chains, sum(target.sizes)))
        self._chains = Chain.starting(y, np.log(_FIRST_STEP))
        self._lanes = 1 if jax.default_backend() == "cpu" else chains
        self.window: list[Any] = []

    def advance(self, is_warming: bool) -> None:
        self.setting = self.setting._replace(
            stretch=self.setting.stretch + 1, is_warming=is_warming
        )
        self._chains, trace = spread(advance, self.target, self.setting, self._chains, self._lanes)
        self.window.append(trace)
        self._bar.update(STRETCH)

    def trace(self, thinning: int = 1) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        whole = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *self.window)
        return take(whole, np.s_[:, ::thinning])

    def begin_window(self, step_factor: float = 1.0) -> None:
        log_step = self._chains.log_step + np.log(step_factor)
        self._chains, self.window = Chain.starting(self._chains.y, log_step), []

    def warm_up(self, stretches: int) -> None:
        updates = {int(np.ceil(share * stretches)) for share in _SCALE_UPDATES} - {stretches}
        for stretch in range(1, stretches + 1):
            self.advance(is_warming=True)
            if stretch in updates:
                # At first the chains may still be on their way in.
                y = self.trace()[0][:, STRETCH // 2 :]
                scales, last = self.setting.scales.learn(np.concatenate(y), self._chains.y)
                self.setting = self.setting._replace(scales=scales)
                self._chains = self._chains._replace(y=last)
                self.begin_window()
        self.begin_window()

    @property
    def divergences(self) -> int:
        return sum(stats["diverging"].sum() for _, stats in self.window)

    def needs_jumps(self) -> bool:
        factors = self.target.factors
        if self.setting.proposal is not None or not factors:
            return False
        return _mixes_slowly(self.trace()[0][..., -factors[-1].size :], margin=1.2)

    def add_jumps(self) -> None:
        data, scales, seed, *_ = self.setting
        y = self.trace()[0]
        stays = scales.position(y.reshape(-1, STRETCH, y.shape[-1]))
        proposal = jumps.propose_from(self.target, data, stays, seed)
        self.setting = self.setting._replace(proposal=proposal)
        self.begin_window()


def _mixes_slowly(y: np.ndarray, margin: float) -> bool:
    """Whether some coordinate's stretches differ as if each held only a few independent draws."""
    means = y.reshape(-1, STRETCH, y.shape[-1]).mean(axis=1)
    between = means.var(axis=0) / y.var(axis=(0, 1)).clip(1e-300)
    return y.shape[1] >= _EARLY_LOOK * STRETCH and between.max() > 0.2 + margin / len(means) ** 0.5


def approximate(binding: Binding, draws: int, seed: int) -> Posterior:
    priors = Priors.of(binding)
    target, data, scales = _prepare(binding, priors, check_count("draws", draws, 4))
    y = np.random.default_rng(check_seed(seed)).standard_normal((1, draws, sum(target.sizes)))
    values = _unpack(target, data, scales.position(y))
    return Posterior(binding, values, {}, seed, priors.table.to_dict("list"))


def _prepare(binding: Binding, priors: Priors, draws: int) -> tuple[Target, Data, Scales]:
    if not binding.layout.size and not binding.group_terms:
        raise InputError("Every parameter is fixed, so there is nothing to sample.")
    _check_groups(binding)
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
    rows = binding.rows()
    count = len(rows.weight)
    # Padding lets tables of similar length share a compilation, but every gradient pays for it.
    rounds_up = count <= _MOST_ROUNDED_ROWS and not isinstance(binding.family, Categorical)
    padded = filled(rows, padded_size(count)) if rounds_up else rows
    data = Data(binding.constants, priors.mixing, padded)
    pilot = laplace(binding, target, data)
    scales = Scales(pilot.centre, pilot.root, np.ones(len(pilot.centre) - len(pilot.root)))
    return target, data._replace(rows=bundle(rows, rounds_up), guides=pilot.guides), scales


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


def _unpack(target: Target, data: Data, positions: np.ndarray) -> Draws:
    """For positions [chains, draws, size]."""
    flat, needed = positions.reshape(-1, positions.shape[-1]), data._replace(rows=None)  # type: ignore[arg-type]
    draws = spread(_values_at, target, needed, flat, 32)
    return jax.tree.map(lambda leaf: leaf.reshape(*positions.shape[:2], *leaf.shape[1:]), draws)


def _values_at(target: Target, data: Data, position: Array) -> Draws:
    return target.unpack(data, position)[0]
