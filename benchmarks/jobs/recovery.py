"""Recovery studies: data sets per second. The peers' loops get a process for each core."""

from typing import Any

from benchmarks.jobs.bench import Bench, Row
from benchmarks.timing import rounded

LINEUP_TRUTH = {"mu": 1.5, "sigma": 0.8, "criteria": [1.0, 1.3, 1.6, 1.9, 2.2]}
LINEUP_DESIGN = {"size": 6, "each": 100}  # for each position, and as many without the culprit
WIENER_TRUTH = {"v": 1.0, "a": 1.5, "w": 0.45, "t0": 0.3}
WIENER_TRIALS = 500


def sequential(bench: Bench, has_positions: bool = False) -> list[Row]:
    peer, shared = bench.peer("SciPy"), {"truth": LINEUP_TRUTH, "pinned": False, **LINEUP_DESIGN}
    shared["has_positions"] = has_positions
    ours = bench.ours("recovery.sequential", count=bench.size(20_000, 256), **shared)
    theirs = bench.theirs("SciPy", "with_scipy.sequential", count=bench.size(400, 20), **shared)
    lineups = 2 * LINEUP_DESIGN["size"] * LINEUP_DESIGN["each"]
    job = f"Recovery of Sequential, {lineups:,} lineups" + " with positions" * has_positions
    return _rows(job, f"{peer}, L-BFGS over NumPy", "mu", 300, ours.result, theirs.result)


def wiener(bench: Bench) -> list[Row]:
    """The peer is handed its data sets, so only our time includes the simulation."""
    peer, file = bench.peer("hddm-wfpt"), str(bench.folder / "trials.csv")
    count = bench.size(400, 20) * WIENER_TRIALS
    bench.ours("inputs.write_trials", file=file, params=WIENER_TRUTH, count=count)
    shared = {"truth": WIENER_TRUTH, "trials": WIENER_TRIALS, "pinned": False}
    ours = bench.ours("recovery.wiener", count=bench.size(5000, 32), **shared)
    theirs = bench.theirs("hddm-wfpt", "with_wfpt.recover", file=file, **shared)
    job = f"Recovery of Wiener, {WIENER_TRIALS} trials"
    return _rows(job, f"{peer} under SciPy's L-BFGS", "v", 20, ours.result, theirs.result)


def _rows(job: str, peer: str, name: str, target: float, ours: Any, theirs: Any) -> list[Row]:
    template = f"RMSE of {name} {{rmse:.3f}}, {{converged:.1%}} of {{count:,}} converged"
    accuracy = template.format(**ours), template.format(**theirs)
    rows, their_rate = [], theirs["count"] / theirs["wall"]
    for label, timing, goal in (("warm", ours, target), ("with compilation", ours["first"], "")):
        rate = ours["count"] / timing["wall"]
        rates = (f"{rounded(each)} a second" for each in (rate, their_rate))
        ratio = rounded(rate / their_rate)
        rows.append(Row(f"{job}, {label}", peer, *rates, ratio, str(goal), *accuracy))
    return rows
