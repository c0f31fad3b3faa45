"""Hierarchical Bayes: the least effective sample size per second, on every core."""

import os

from benchmarks.jobs.bench import Bench, Row
from benchmarks.timing import rounded

_ACCURACY = (
    "least ESS {ess:.0f} in {wall:.0f} s, R-hat {r_hat:.2f}, {divergences} divergences; "
    "v {v:.2f}, a {a:.2f}, t0 {t0:.2f}, w {w:.2f}"
)


def cavanagh(bench: Bench) -> list[Row]:
    """The clock covers building, compiling and sampling, and leaves out imports and diagnostics."""
    peer, file = bench.peer("HSSM"), bench.data("cavanagh2011_conflict")
    draws, chains = bench.size(500, 50), min(max(len(os.sched_getaffinity(0)), 2), 4)
    same = {"draws": draws, "warmup": draws, "chains": chains}
    settings = {f"{chains} chains of {draws} + {draws}": same}
    if not bench.options.quick:
        settings["our default chains against the same run of HSSM"] = {}
    ours = {
        label: bench.ours("sampling.cavanagh", pinned=False, **own).result
        for label, own in settings.items()
    }
    theirs = bench.theirs("HSSM", "with_hssm.cavanagh", pinned=False, file=file, **same).result
    return [_row(label, peer, own, theirs) for label, own in ours.items()]


def _row(label: str, peer: str, *sides: dict[str, float]) -> Row:
    rates = [side["ess"] / side["wall"] for side in sides]
    return Row(
        f"Cavanagh's data, effective draws: {label}",
        f"{peer}, NumPyro sampler",
        *(f"{rounded(rate)} a second" for rate in rates),
        rounded(rates[0] / rates[1]),
        "300",
        *(_ACCURACY.format(**side) for side in sides),
    )
