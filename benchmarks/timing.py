"""Timing in this process and in fresh ones, and Markdown tables.

It needs only the standard library, so any Python can run it, a peer's included.
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
_RESULT = "RESULT "  # starts the line of JSON, among whatever else a child prints


class Timing(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, over all threads


class Run(NamedTuple):
    """A whole process, seen from outside."""

    result: Any  # None if it was stopped
    wall: float
    cpu: float
    peak_memory: int  # bytes
    stopped: bool  # at its time limit


class ProcessFailed(RuntimeError):
    """A child ended without a result."""


def timed(call: Callable[[], Any]) -> tuple[Any, Timing]:
    """What `call` returns, and its cost. It must wait for its own result, as JAX does not."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = call()
    return result, Timing(time.perf_counter() - wall, time.process_time() - cpu)


def best_of(call: Callable[[], Any], repeats: int = 5) -> Timing:
    """The fastest of `repeats` calls, after one that is not timed and may compile."""
    call()
    return min(timed(call)[1] for _ in range(repeats))


def run_function(
    module: str,
    function: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    python: str = sys.executable,
    **options: Any,
) -> Run:
    """`module.function(**arguments)` in a fresh Python. `options` are those of `run_command`.

    The arguments and the result travel as JSON, in which arrays become lists.
    """
    command = [python, "-m", "benchmarks.timing", module, function, to_json(arguments or {})]
    return run_command(command, **options)


def run_command(
    command: Sequence[str],
    *,
    cores: Collection[int] | None = None,
    environment: Mapping[str, str | None] | None = None,
    limit: float | None = None,
) -> Run:
    """Run a program that prints a line "RESULT <JSON>", in the repository's root.

    Args:
        cores: The only cores that it may use.
        environment: Variables to add to this process's. None removes one.
        limit: Seconds after which it is stopped.
    """
    variables = {**os.environ, **(environment or {})}
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=ROOT,
            env={name: value for name, value in variables.items() if value is not None},
            stdout=output,
            stderr=subprocess.STDOUT,
            # Before the program starts, so that its thread pools are sized for these cores.
            preexec_fn=None if cores is None else lambda: os.sched_setaffinity(0, cores),
        )
        usage = _wait(child, limit)
        wall = time.perf_counter() - start
        output.seek(0)
        lines = output.read().splitlines()
    stopped = limit is not None and wall >= limit and child.returncode == -signal.SIGKILL
    results = [line.removeprefix(_RESULT) for line in lines if line.startswith(_RESULT)]
    if not stopped and (child.returncode or not results):
        ending = "\n".join(lines[-25:])
        raise ProcessFailed(f"{' '.join(command[:5])} ended with {child.returncode}:\n{ending}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    result = None if stopped else json.loads(results[-1])
    return Run(result, wall, usage.ru_utime + usage.ru_stime, peak, stopped)


def _wait(child: subprocess.Popen, limit: float | None) -> Any:
    """The resources that this one child used, which `Popen.wait` does not tell."""
    timer = threading.Timer(limit or 0, os.kill, (child.pid, signal.SIGKILL))
    if limit is not None:
        timer.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
    except BaseException:
        child.kill()
        raise
    finally:
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def duration(seconds: float) -> str:
    """Three digits, in the unit that suits."""
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    return f"{rounded(seconds / size)} {unit}"


def rounded(number: float) -> str:
    """Three digits, with no exponent for large numbers."""
    return f"{float(f'{number:.3g}'):,.10g}"


def markdown_row(cells: Iterable[Any]) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def markdown_table(columns: Sequence[str], rows: Iterable[Iterable[Any]] = ()) -> str:
    """With no rows, the header alone: print `markdown_row`s under it as they come."""
    return "\n".join([markdown_row(columns), "|---" * len(columns) + "|", *map(markdown_row, rows)])


if __name__ == "__main__":
    module, function, arguments = sys.argv[1:]
    result = getattr(importlib.import_module(module), function)(**json.loads(arguments))
    print(f"\n{_RESULT}{to_json(result)}", flush=True)
