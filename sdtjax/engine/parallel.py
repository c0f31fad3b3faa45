"""Many independent problems of one form, spread over lanes, devices and an executor's workers."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from sdtjax.engine.binding.rows import pad, take
from sdtjax.engine.compiling import compiled

_MOST_IN_FLIGHT = 4
_CPU_LANES, _CPU_ELEMENTS, _GPU_LANES, _GPU_ELEMENTS = 64, 2**20, 2**15, 2**26


def lanes_for(elements: int, problems: int | None = None) -> int:
    """How many problems, each with about `elements` numbers, one device takes at once.

    A GPU works on them side by side. A CPU core takes them in turn, and gains only fewer calls.
    """
    if problems == 1:
        return 1
    if jax.default_backend() == "cpu":
        most = _CPU_LANES if problems is None or problems >= 8 * _CPU_LANES else 1
        return 1 << (min(most, max(1, _CPU_ELEMENTS // elements)).bit_length() - 1)
    most = min(_GPU_LANES, max(1, _GPU_ELEMENTS // elements), 2 * (problems or _GPU_LANES) - 1)
    return 1 << (most.bit_length() - 1)


class Stage(NamedTuple):
    """`function(static, shared, one)`, which is compiled once for each `static`."""

    function: Callable
    static: Any
    shared: Any


def spread(function: Callable, static: Any, shared: Any, stacked: Any, lanes: int) -> Any:
    """`function(static, shared, one)` for each `one` along the first axis of `stacked`."""
    return spread_stages([Stage(function, static, shared)], stacked, lanes)


def spread_stages(stages: Sequence[Stage], stacked: Any, lanes: int) -> Any:
    """Each stage takes the results of the one before, which stay on their devices.

    Chunks have one size whatever the number of problems, so they share one compilation.
    """
    count = len(jax.tree.leaves(stacked)[0])
    devices = min(jax.local_device_count(), 1 << (count - 1).bit_length())
    width = devices * lanes
    results = []
    for start in range(0, count, width):
        chunk = pad(take(stacked, slice(start, start + width)), width)
        for function, static, shared in stages:
            chunk = _chunk(function, static, devices, shared, chunk)
        results.append(chunk)
        if len(results) > _MOST_IN_FLIGHT:
            results[-_MOST_IN_FLIGHT - 1] = jax.device_get(results[-_MOST_IN_FLIGHT - 1])
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *jax.device_get(results))


@compiled(static=3)
def _chunk(function: Callable, static: Any, devices: int, shared: Any, chunk: Any) -> Any:
    return over_devices(partial(function, static), devices)(shared, chunk)


def over_devices(function: Callable, devices: int) -> Callable:
    """Map `function(shared, one)` over a first axis, split evenly among `devices`."""

    def local(shared: Any, share: Any) -> Any:
        # Without vmap, no problem waits for another, and a branch that is not taken costs nothing.
        if len(jax.tree.leaves(share)[0]) == 1:
            return take(function(shared, take(share, 0)), None)
        if jax.default_backend() == "cpu":
            return jax.lax.map(partial(function, shared), share)
        return jax.vmap(function, (None, 0))(shared, share)

    if devices == 1:
        return local
    mesh, split = Mesh(jax.local_devices()[:devices], ("problems",)), PartitionSpec("problems")
    return jax.shard_map(
        local, mesh=mesh, in_specs=(PartitionSpec(), split), out_specs=split, check_vma=False
    )


def run_tasks(tasks: Iterable[Callable[[], Any]], executor: Executor | None) -> Iterator[Any]:
    """The tasks' results, in order. Only a bounded number wait on the executor at a time."""
    if executor is None:
        yield from (task() for task in tasks)
        return
    waiting: deque = deque()
    for task in tasks:
        waiting.append(executor.submit(task))
        if len(waiting) >= 256:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def progress_bar(total: int, unit: str, shown: bool) -> Any:
    """It appears on stderr, in a terminal or a notebook, once work has taken two seconds."""
    from tqdm import tqdm

    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(total=total, unit=f" {unit}", delay=2, leave=False, disable=not (shown and watched))
