"""A loop of fits over every core, as a user of SciPy would write it."""

import multiprocessing
import os
import resource
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.timing import timed


def fit_each(fit: Callable[[Any], tuple[float, bool]], items: Sequence[Any], true: float) -> dict:
    """`fit` returns one estimate and whether it converged. Starting the workers is not timed."""
    cores = len(os.sched_getaffinity(0))
    # The workers fill the cores already: threads of their own would only get in the way.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(cores + 1)
    with context.Pool(cores, _warm_up, (fit, items[0], ready)) as pool:
        ready.wait(timeout=300)
        results, timing = timed(lambda: pool.map(fit, items, chunksize=2))
    estimates, converged = map(np.array, zip(*results, strict=True))
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "wall": timing.wall,
        "cpu with start-up": workers.ru_utime + workers.ru_stime,
        "count": len(items),
        "rmse": np.sqrt(np.mean((estimates[converged] - true) ** 2)),
        "converged": converged.mean(),
    }


def _warm_up(fit: Callable, item: Any, ready: Any) -> None:
    fit(item)
    ready.wait()
