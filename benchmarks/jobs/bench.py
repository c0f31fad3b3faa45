"""What every job needs: processes for both sides, data files, and the row that it reports."""

import os
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import ROOT, ProcessFailed, Run, duration, rounded, run_command, run_function

_NO_CACHE = {"JAX_COMPILATION_CACHE_DIR": None, "JAX_ENABLE_COMPILATION_CACHE": "false"}
_ENVIRONMENT = _NO_CACHE | {"JAX_PLATFORMS": "cpu", "MPLBACKEND": "Agg"}
_DYNCONFIR = ROOT / "benchmarks" / "peers" / "dynconfir.R"


class Unavailable(Exception):
    """A peer or a data set is missing, so the job is skipped."""


class Row(NamedTuple):
    job: str
    peer: str = ""
    ours: str = ""
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    our_accuracy: str = ""
    their_accuracy: str = ""

    @classmethod
    def columns(cls) -> list[str]:
        return [name.replace("_", " ") for name in cls._fields]

    @classmethod
    def of(
        cls,
        job: str,
        peer: str,
        seconds: tuple[float, float],
        target: float | None,
        accuracy: tuple[str, str] = ("", ""),
    ) -> "Row":
        """Each pair is ours, then theirs."""
        ratio, goal = rounded(seconds[1] / seconds[0]), "" if target is None else rounded(target)
        return cls(job, peer, *map(duration, seconds), ratio, goal, *accuracy)


@dataclass(frozen=True)
class Bench:
    options: Namespace
    folder: Path  # for inputs that both sides read; removed after the job

    def size(self, full: int, quick: int) -> int:
        return quick if self.options.quick else full

    def data(self, name: str) -> str:
        """A file in the folder that SDTJAX_DATA names, or else one that sdtjax downloads."""
        folder = os.environ.get("SDTJAX_DATA")
        if folder and (file := Path(folder).expanduser() / f"{name}.csv").is_file():
            return str(file.resolve())
        try:
            return run_function("benchmarks.ours.inputs", "dataset_file", {"name": name}).result
        except ProcessFailed:
            raise Unavailable(
                f"It needs {name}.csv in the folder that SDTJAX_DATA names."
            ) from None

    def peer(self, name: str) -> str:
        """The peer's name with its version, if it is installed."""
        try:
            if name == "dynConfiR":
                found = run_command([self.options.rscript, str(_DYNCONFIR), "version"])
            else:
                arguments, python = {"distribution_name": name}, self._python(name)
                found = run_function("importlib.metadata", "version", arguments, python=python)
        except (ProcessFailed, OSError):
            raise Unavailable(f"{name} is not installed. --help says how to point to it.") from None
        return f"{name} {found.result}"

    def ours(self, function: str, *, pinned: bool = True, **arguments: Any) -> Run:
        return self._call(f"ours.{function}", sys.executable, pinned, arguments)

    def theirs(self, peer: str, function: str, *, pinned: bool = True, **arguments: Any) -> Run:
        return self._call(f"peers.{function}", self._python(peer), pinned, arguments)

    def dynconfir(self, task: str, *arguments: Any, limit: float | None = None) -> Run:
        command = [self.options.rscript, str(_DYNCONFIR), task, *map(str, arguments)]
        run = run_command(command, cores={self.options.core}, limit=limit)
        return _logged(f"peers.dynconfir.{task}", run)

    def _python(self, peer: str) -> str:
        if peer == "SciPy":
            return sys.executable
        return self.options.pywitness_python if peer == "pyWitness" else self.options.hssm_python

    def _call(self, name: str, python: str, pinned: bool, arguments: dict[str, Any]) -> Run:
        module, _, function = f"benchmarks.{name}".rpartition(".")
        cores = {self.options.core} if pinned else None
        options = {"python": python, "cores": cores, "environment": _ENVIRONMENT}
        return _logged(name, run_function(module, function, arguments, **options))


def _logged(name: str, run: Run) -> Run:
    cost = f"wall {run.wall:.2f} s, CPU {run.cpu:.2f} s, peak {run.peak_memory / 1e6:.0f} MB"
    result = run.result
    if isinstance(result, dict):
        result = {key: value for key, value in result.items() if not isinstance(value, list)}
    print(f"{name}: {cost}: {'stopped' if run.stopped else result}", file=sys.stderr, flush=True)
    return run
