"""sdtjax and its peers, side by side: python -m benchmarks.against_peers [JOB ...]

The table goes to stdout, a row at a time. Each process's wall time, CPU time, peak memory and
result go to stderr. "Ratio" is the peer's cost over ours, and meets the target at or above it.

Each side has a process of its own on one core, except that sampling and recovery get every core.
"Cold" is the whole process, imports included, with no compilation cache. "Warm" is one call, which
on our side follows a call on other data. The peers that are timed warm compile nothing.

A peer that is not installed is reported as such. None is built or installed.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.jobs import densities, fits, recovery, sampling
from benchmarks.jobs.bench import Bench, Row, Unavailable
from benchmarks.timing import ProcessFailed, markdown_row, markdown_table

JOBS = {
    "wiener": densities.wiener,
    "wiener-gradient": densities.wiener_gradient,
    "wiener-ranges": densities.wiener_ranges,
    "two-stage": densities.two_stage,
    "two-stage-ranges": densities.two_stage_ranges,
    "marker": densities.marker,
    "orientation": fits.orientation,
    "orientation-ranges": fits.orientation_ranges,
    "line-memory": fits.line_memory,
    "independent": partial(fits.lineup, rule="Independent"),
    "ensemble": partial(fits.lineup, rule="Ensemble"),
    "integration": partial(fits.lineup, rule="Integration"),
    "bootstrap": fits.bootstrap,
    "cavanagh": sampling.cavanagh,
    "recover-sequential": recovery.sequential,
    "recover-positions": partial(recovery.sequential, has_positions=True),
    "recover-wiener": recovery.wiener,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"all of: {', '.join(JOBS)}")
    for option, variable, default, peers in (
        ("--hssm-python", "HSSM_PYTHON", sys.executable, "HSSM and hddm-wfpt"),
        ("--pywitness-python", "PYWITNESS_PYTHON", sys.executable, "pyWitness"),
        ("--rscript", "RSCRIPT", "Rscript", "dynConfiR"),
    ):
        default = os.environ.get(variable, default)
        parser.add_argument(option, default=default, help=f"has {peers}; or set {variable}")
    cores = sorted(os.sched_getaffinity(0))
    parser.add_argument("--core", type=int, choices=cores, default=cores[0], help="to pin to")
    parser.add_argument(
        "--limit", type=float, default=400, help="seconds for dynConfiR's default fit (400)"
    )
    parser.add_argument("--quick", action="store_true", help="cut short, to check that jobs run")
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"There is no job {unknown[0]}. Choose from {', '.join(JOBS)}.")
    return options


def main(options: argparse.Namespace) -> int:
    failures = 0
    if options.quick:
        print("These jobs are cut short, so their figures are no measurements.\n")
    print(markdown_table(Row.columns()), flush=True)
    for name in options.jobs or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                rows = JOBS[name](Bench(options, Path(folder)))
            except Unavailable as reason:
                rows = [Row(f"{name}: skipped. {reason}")]
            except ProcessFailed as error:
                print(error, file=sys.stderr)
                rows, failures = [Row(f"{name}: failed. The error is on stderr.")], failures + 1
        print("\n".join(map(markdown_row, rows)), flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(parse_options()))
