"""Every family through every interface: python -m benchmarks.interfaces [PART ...]

A part is a family, or the analyses of "lineups" or of "trials". Each size of each part has a
process of its own on one core, with no compilation cache. A cell is "first call / second call",
where the second is on other data of the same size. A first call compiles only what earlier cells
have not.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from benchmarks.timing import Run, duration, markdown_row, markdown_table, run_function, timed
from sdtjax.catalog import FAMILIES

PARTS = [*(entry.class_name for entry in FAMILIES.values()), "lineups", "trials"]
_NAME = "benchmarks.interfaces"
_ENVIRONMENT = {"JAX_COMPILATION_CACHE_DIR": None, "MPLBACKEND": "Agg"}


def measure(part: str, scale: float, skip: list[str]) -> dict[str, list[float]]:
    from benchmarks import calls

    fields = {"lineups": calls.of_lineups, "trials": calls.of_trials}
    with tempfile.TemporaryDirectory() as folder:
        own = fields.get(part, partial(calls.of_family, part))(scale, Path(folder))
        return {
            name: [timed(partial(call, k))[1].wall for k in (0, 1)]
            for name, call in own.items()
            if name not in skip
        }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1, 10])
    parser.add_argument("--skip", nargs="+", default=[], metavar="INTERFACE")
    options, free_cores = parser.parse_args(arguments), SimpleQueue[int]()
    for core in os.sched_getaffinity(0):
        free_cores.put(core)

    def run(part: str, scale: float) -> Run:
        core, job = free_cores.get(), {"part": part, "scale": scale, "skip": options.skip}
        try:
            return run_function(_NAME, "measure", job, cores={core}, environment=_ENVIRONMENT)
        finally:
            free_cores.put(core)

    print(markdown_table(["part", "interface", *(f"x {scale:g}" for scale in options.scales)]))
    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        waiting = [[pool.submit(run, part, x) for x in options.scales] for part in options.parts]
        for part, futures in zip(options.parts, waiting, strict=True):
            if errors := [error for future in futures if (error := future.exception())]:
                print(markdown_row([part, "failed. The error is on stderr."]), flush=True)
                print(errors[0], file=sys.stderr)
                continue
            runs = [future.result() for future in futures]
            for name in (name for name in runs[0].result if not name.startswith("(")):
                cells = (" / ".join(map(duration, each.result[name])) for each in runs)
                print(markdown_row([part, name, *cells]))
            memory = (f"{each.peak_memory / 1e9:.2f} GB" for each in runs)
            print(markdown_row([part, "peak memory", *memory]), flush=True)


if __name__ == "__main__":
    main()
