"""Densities: time per trial on simulated trials, and errors on the rows of tests/reference."""

import csv
import math
import statistics
from typing import Any

from benchmarks.jobs.bench import Bench, Row
from benchmarks.timing import ROOT, Run

PROCESS = {"v": 1.0, "a": 1.5, "w": 0.45, "t0": 0.3, "sv": 0.8}
RANGES = {"sw": 0.2, "st0": 0.15}
CONFIDENCE = {"tau": 0.6, "lam": 0.0, "c1": 0.5, "c2": 1.2, "c3": 2.0}
# The peers bound the error of a density and not of its log, so far tails would be unfair to them.
LEAST_LOG_DENSITY = -10
_CERTAIN_RATING = {"rating": 1, "c1": -1000, "c2": 1000, "c3": 2000}


class Inputs:
    """Files for both sides: `trials` at one set of parameters, and `reference` rows."""

    def __init__(self, bench: Bench, kernel: str, has_ranges: bool) -> None:
        params = PROCESS | (RANGES if has_ranges else {})
        params |= CONFIDENCE if kernel == "two_stage" else {}
        self.count = bench.size(100_000, 10_000)
        trials, reference = bench.folder / "trials.csv", bench.folder / "reference.csv"
        bench.ours("inputs.write_trials", file=str(trials), params=params, count=self.count)
        rows = _reference_rows(kernel)
        if kernel == "two_stage":
            # Few rows with ranges have dynConfiR's origin. With one certain rating, 2DSD is Wiener.
            rows += [row | CONFIDENCE | _CERTAIN_RATING for row in _reference_rows("wiener")]
        rows = [row for row in rows if _is_comparable(row, has_ranges)]
        with reference.open("w", newline="") as file:
            writer = csv.DictWriter(
                file, [n for n in rows[0] if n != "origin"], extrasaction="ignore"
            )
            writer.writeheader()
            writer.writerows(rows)
        self.expected = [float(row["logpdf"]) for row in rows]
        self.shared: dict[str, Any] = {
            "trials": str(trials),
            "reference": str(reference),
            "params": params,
        }

    def row(self, job: str, peer: str, ours: Run, theirs: Run, target: float) -> Row:
        sides = ours.result, theirs.result
        seconds = tuple(side["wall"] / self.count for side in sides)
        return Row.of(f"{job}, per trial", peer, seconds, target, tuple(map(self._errors, sides)))

    def _errors(self, side: dict[str, Any]) -> str:
        pairs = zip(side["reference"], self.expected, strict=True)
        errors = [abs(found - true) if math.isfinite(found) else math.inf for found, true in pairs]
        median, worst = statistics.median(errors), max(errors)
        return f"log error on {len(errors)} rows: median {median:.0e}, worst {worst:.0e}"


def _reference_rows(kernel: str) -> list[dict[str, Any]]:
    with (ROOT / "tests" / "reference" / f"{kernel}.csv").open() as file:
        return list(csv.DictReader(file))


def _is_comparable(row: dict[str, str], has_ranges: bool) -> bool:
    return (
        any(float(row[name]) for name in RANGES) == has_ranges
        and row.get("origin", "start") == "start"
        and float(row["logpdf"]) > LEAST_LOG_DENSITY
    )


def _against_wfpt(bench: Bench, job: str, has_ranges: bool, target: float) -> list[Row]:
    peer, inputs = bench.peer("hddm-wfpt"), Inputs(bench, "wiener", has_ranges)
    ours = bench.ours("densities.density", **inputs.shared)
    theirs = bench.theirs("hddm-wfpt", "with_wfpt.density", **inputs.shared)
    return [inputs.row(job, peer, ours, theirs, target)]


def wiener(bench: Bench) -> list[Row]:
    return _against_wfpt(bench, "Wiener density with sv", False, target=10)


def wiener_ranges(bench: Bench) -> list[Row]:
    return _against_wfpt(bench, "Wiener density with sv, sw and st0", True, target=2)


def wiener_gradient(bench: Bench) -> list[Row]:
    peer, inputs = bench.peer("HSSM"), Inputs(bench, "wiener", False)
    ours = bench.ours("densities.density", gradient=True, **inputs.shared)
    theirs = bench.theirs("HSSM", "with_hssm.gradient", **inputs.shared)
    peer += f", {theirs.result['backend']} (its faster back end)"
    return [inputs.row("Wiener density with sv, and its gradient", peer, ours, theirs, target=10)]


def _against_dynconfir(bench: Bench, job: str, has_ranges: bool, target: float) -> list[Row]:
    peer, inputs = bench.peer("dynConfiR"), Inputs(bench, "two_stage", has_ranges)
    ours = bench.ours("densities.density", **inputs.shared)
    trials, reference, params = inputs.shared.values()
    assignments = (f"{name}={value}" for name, value in params.items())
    theirs = bench.dynconfir("density", trials, reference, *assignments)
    return [inputs.row(job, f"{peer}, fitting precision", ours, theirs, target)]


def two_stage(bench: Bench) -> list[Row]:
    return _against_dynconfir(bench, "2DSD density with sv", False, target=10)


def two_stage_ranges(bench: Bench) -> list[Row]:
    return _against_dynconfir(bench, "2DSD density with sv, sw and st0", True, target=1)


def marker(bench: Bench) -> list[Row]:
    bench.data("pleskac2010_line")
    marker, two_stage = (
        bench.ours("densities.within_fit", family=family).result
        for family in ("Marker", "TwoStage")
    )
    return [
        Row.of(
            f"Marker {what} within a fit of the line study, per trial",
            "our TwoStage",
            tuple(side[what]["wall"] / side["trials"] for side in (marker, two_stage)),
            target,
        )
        for what, target in (("density", 0.1), ("density and gradient", None))
    ]
