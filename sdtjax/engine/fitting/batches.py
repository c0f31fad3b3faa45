"""Maximum likelihood for each group of a bound table, in batches that share a compilation."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import jax
import numpy as np

from sdtjax.engine.binding.bound import Binding
from sdtjax.engine.binding.layout import Constants, Layout
from sdtjax.engine.binding.rows import Rows, gather, padded_size, take
from sdtjax.engine.family import Categorical
from sdtjax.engine.fitting.estimation import Estimate, estimate, estimate_stepwise
from sdtjax.engine.parallel import lanes_for, progress_bar, run_tasks, spread
from sdtjax.errors import InputError

_MOST_PADDING = 8  # groups smaller than the largest by more than this get their own compilation
_FEWEST_ROWS = 256
# In the time that one row adds to a fit: what a search in NumPy adds, and what compiling it would.
_STEP_COST, _COMPILATION_COST = 2_000, 100_000


def check_fittable(binding: Binding) -> None:
    if binding.group_terms:
        group = binding.group_terms[0].groups.name
        raise InputError(
            f"A term such as (1 | {group}) needs sample(). For one maximum likelihood fit of "
            f'each, leave it out and pass by="{group}".'
        )
    if not binding.layout.size:
        raise InputError("Every parameter is fixed. Free one, or score the data with Model.at().")


def lanes_of(layout: Layout, rows: int, problems: int | None = None) -> int:
    work = 16 if isinstance(layout.family, Categorical) else 8
    return lanes_for(rows * layout.size * work, problems)


def fit_members(binding: Binding, executor: Executor | None, progress: bool) -> Estimate:
    """One estimate for each member of the binding, stacked."""
    check_fittable(binding)
    layout, rows = binding.layout, binding.rows()
    sizes = np.bincount(rows.inputs.member, minlength=len(binding.members.keys))
    order, ends = np.argsort(rows.inputs.member, kind="stable"), np.cumsum(sizes)
    batches = list(_batches(layout, sizes))

    def task(members: np.ndarray, size: int, lanes: int) -> partial:
        place = (ends - sizes)[members, None] + np.arange(size)
        last = ends[members, None] - 1
        stacked: Rows = gather(rows, order[np.minimum(place, last)], place <= last)
        if not lanes:
            return partial(_stepwise, layout, binding.constants, stacked)
        return partial(spread, estimate, layout, binding.constants, stacked, lanes)

    parts = []
    with progress_bar(len(sizes), "fits", progress and len(batches) > 1) as bar:
        for part in run_tasks((task(*batch) for batch in batches), executor):
            parts.append(part)
            bar.update(len(part.n))
    stacked = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    return take(stacked, np.argsort(np.concatenate([batch[0] for batch in batches])))


def _stepwise(layout: Layout, constants: Constants, stacked: Rows) -> Estimate:
    """In threads, since JAX lets go of the interpreter while it works out a likelihood."""
    members = [take(stacked, index) for index in range(len(stacked.weight))]
    with ThreadPoolExecutor(jax.local_device_count()) as threads:
        run = threads.map if len(members) > 1 else map
        found = list(run(partial(estimate_stepwise, layout, constants), members))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *found)


def _batches(layout: Layout, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, int, int]]:
    """Members, their padded number of rows, and lanes: none for fits that are best run stepwise."""
    fewest = 2 if isinstance(layout.family, Categorical) else _FEWEST_ROWS
    left = np.argsort(-sizes, kind="stable")
    while len(left):
        size = padded_size(max(sizes[left[0]], fewest))
        alike = (sizes[left] * _MOST_PADDING >= size) | (size <= _FEWEST_ROWS * _MOST_PADDING)
        members, left = left[alike], left[~alike]
        is_few = len(members) == 1 or len(members) * (size + _STEP_COST) <= _COMPILATION_COST
        lanes = 0 if is_few else lanes_of(layout, size, len(members))
        step = 4 * max(lanes, 1) * jax.local_device_count()
        # A last batch of one would run on one device, and so compile again.
        for batch in np.array_split(members, -(-len(members) // step)):
            yield batch, size, lanes
