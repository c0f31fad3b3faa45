"""Many data sets, each simulated and fitted on the device.

A data set depends on the seed and its index alone: not on chunks, workers or devices.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from jax import Array

import sdtjax
from sdtjax.engine.binding.bound import Binding, bind
from sdtjax.engine.binding.layout import Constants, Inputs, Layout, Values
from sdtjax.engine.binding.rows import Rows, distinct, pad, padded_size, take
from sdtjax.engine.evaluation import key_of
from sdtjax.engine.family import Categorical
from sdtjax.engine.fitting.batches import check_fittable, lanes_of
from sdtjax.engine.fitting.estimation import Estimate, estimate
from sdtjax.engine.parallel import Stage, progress_bar, run_tasks, spread_stages
from sdtjax.errors import InputError
from sdtjax.tables import limits

if TYPE_CHECKING:
    from sdtjax.engine.model import Model

Folder = str | PathLike[str] | None

_ROUNDS_IN_A_CHUNK = 16


class Work(NamedTuple):
    """How the work is run. None of it changes a result."""

    folder: Folder = None
    executor: Executor | None = None
    progress: bool = True
    chunk: int | None = None


def simulate(
    layout: Layout, constants: Constants, inputs: Inputs, weight: Array, truth: Array, key: Array
) -> Any:
    """Responses as `Rows` holds them."""
    params = layout.row_parameters(Values(truth[None]), constants, inputs)
    if isinstance(layout.family, Categorical):
        return jax.random.multinomial(
            key, weight, layout.family.probabilities(params, inputs.given)
        )
    return layout.family.sample(key, params, inputs.given)


def _simulate_one(layout: Layout, shared: tuple, one: tuple[Array, Array]) -> Any:
    (constants, inputs, weight, seed), (truth, index) = shared, one
    return simulate(layout, constants, inputs, weight, truth, key_of(*seed, index))


def _fit_one(static: tuple[Layout, bool], shared: tuple, response: Any) -> Estimate:
    (layout, keeps_covariance), (constants, inputs, weight) = static, shared
    # Counts have one peak, but each way of calling some rows noise may have its own.
    is_quick = not any(block.parameter.noise for block in layout.blocks)
    found = estimate(layout, constants, Rows(inputs, response, weight), is_quick)
    covariance = found.covariance if keeps_covariance else None
    return found._replace(point=None, point_covariance=None, covariance=covariance, flat=None)


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Whole numbers in the proportions of `weights` that add up to `total`."""
    return np.diff(np.rint(np.cumsum(weights) / weights.sum() * total), prepend=0)


@dataclass(frozen=True)
class Study:
    """A design, bound to the model that simulates it and to the model that is fitted."""

    source: Binding
    target: Binding
    inputs: tuple[Inputs, Inputs]  # of each distinct condition
    counts: np.ndarray

    @classmethod
    def each(cls, source: Binding, models: Iterable[Model]) -> list[Study]:
        """One for each model. They share their conditions, and so their simulated data."""
        lengths = {p.name: p.length for p in source.family.parameters() if p.length is not None}
        targets, rows = [], source.data
        for model in models:
            targets.append(bind(model, rows, design=lengths))
            rows = targets[-1].data
        design = source.design(targets[-1].table)
        simulated, fitted = source.inputs(design), [each.inputs(design) for each in targets]
        for target, inputs in zip(targets, fitted, strict=True):
            check_fittable(target)
            if _response_form(source, simulated) != _response_form(target, inputs):
                raise InputError(
                    f"{source.family.describe()} and {target.family.describe()} describe different "
                    "outcomes of this design, so one cannot be fitted to the other's data."
                )
        index, first = distinct((simulated, fitted))
        counts, pairs = np.bincount(index, source.counts(design)), zip(targets, fitted, strict=True)
        return [cls(source, each, take((simulated, own), first), counts) for each, own in pairs]

    def resized(self, size: int) -> Study:
        """With `size` observations, in the same proportions."""
        return replace(self, counts=apportion(self.counts, size))

    def run(
        self, truth: np.ndarray, seed: tuple[int, ...], work: Work, covariance: bool = False
    ) -> Estimate:
        """One fit for each row of `truth`, which holds the source's coefficients."""
        inputs, weight, layout = self.inputs, np.rint(self.counts), self.target.layout
        if not isinstance(layout.family, Categorical):
            if weight.sum() > limits.MAX_ROWS:
                raise InputError(f"A data set may have at most {limits.MAX_ROWS:,} rows.")
            inputs = take(inputs, np.repeat(np.arange(len(weight)), weight.astype(int)))
            rows = len(inputs[0].member)
            inputs, weight = pad(inputs, padded_size(rows)), np.arange(padded_size(rows)) < rows
        source, target, weight = self.source, self.target, weight.astype(float)
        seeds = tuple(map(np.int64, seed))
        # Compiled apart, so that each model's two stages serve every pair that it is part of.
        stages = [
            Stage(_simulate_one, source.layout, (source.constants, inputs[0], weight, seeds)),
            Stage(_fit_one, (layout, covariance), (target.constants, inputs[1], weight)),
        ]
        name = f"{source.model.describe()} {target.model.describe()} {covariance}"
        return _in_chunks(stages, truth, lanes_of(layout, len(weight)), work, name)


def _response_form(binding: Binding, inputs: Inputs) -> Any:
    family = binding.family
    return binding.outcomes(inputs) if isinstance(family, Categorical) else family.described()


def _in_chunks(
    stages: list[Stage], truth: np.ndarray, lanes: int, work: Work, name: str
) -> Estimate:
    rounds = _ROUNDS_IN_A_CHUNK if jax.default_backend() == "cpu" else 2
    size = work.chunk or rounds * lanes * jax.local_device_count()
    index = np.arange(len(truth))
    chunks = [take((truth, index), slice(at, at + size)) for at in range(0, len(truth), size)]
    shared = [stage.shared for stage in stages]
    paths = [_path(work.folder, name, (shared, chunk)) for chunk in chunks]
    is_saved = [path is not None and path.exists() for path in paths]
    waiting = (chunk for chunk, saved in zip(chunks, is_saved, strict=True) if not saved)
    tasks = (partial(spread_stages, stages, chunk, lanes) for chunk in waiting)
    results, parts = run_tasks(tasks, work.executor), []
    with progress_bar(len(truth), "data sets", work.progress) as bar:
        for path, saved in zip(paths, is_saved, strict=True):
            parts.append(_read(path) if saved else next(results))
            if path is not None and not saved:
                _write(path, parts[-1]._asdict())
            bar.update(len(parts[-1].n))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def _path(folder: Folder, name: str, arrays: Any) -> Path | None:
    """Named for all that decides the chunk, so that another study's file is never mistaken."""
    if folder is None:
        return None
    digest = hashlib.sha256(f"{sdtjax.__version__} {name}".encode())
    for leaf in jax.tree.leaves(arrays):
        digest.update(np.ascontiguousarray(leaf).tobytes())
    return Path(folder) / f"chunk-{digest.hexdigest()[:24]}.npz"


def _write(path: Path, arrays: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part.npz")
    np.savez(unfinished, **{name: array for name, array in arrays.items() if array is not None})
    unfinished.replace(path)


def _read(path: Any) -> Estimate:
    with np.load(path) as saved:
        return Estimate(*map(saved.get, Estimate._fields))
