"""Whether answers can be trusted, at full size: python -m benchmarks.trust [JOB ...]"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from scipy import stats

import sdtjax as sdt
from benchmarks.cases import RANGES, case, hierarchical
from benchmarks.timing import duration, run_function, timed
from sdtjax.diffusion.families.starts import quantiles

_BY_SUBJECT = "{} ~ 1 + (1 | subject)".format
_RANKED = 19  # thinned draws, which make 20 possible ranks


def coverage() -> Iterator[str]:
    for name in ("Sequential", "Ensemble", "Wiener", "TwoStage"):
        has_lapse = RANGES[name][0] == "diffusion"
        for kind in ("lapse=0", "lapse free") if has_lapse else ("",):
            model, design, ranges = case(name, **({"lapse": 0} if kind == "lapse=0" else {}))
            ranges = ranges | ({"lapse": (0, 0.04)} if kind == "lapse free" else {})
            study = sdt.recover(model, design, ranges, replications=2000)
            low, high = study.summary()["coverage"].agg(["min", "max"])
            yield f"{name} {kind}: cover {low:.1%} to {high:.1%}, {study.converged:.2%} converge"


def ranks(model: Any, design: Any, replications: int, **sampling: Any) -> np.ndarray:
    """Simulation-based calibration: each true coefficient's rank among its posterior draws."""
    found = []
    for seed in range(replications):
        truth = model.prior(design, seed)
        posterior = model.sample(truth.simulate(seed=seed), seed=seed, progress=False, **sampling)
        draws = posterior.draw_values(_RANKED, seed).coefficients[:, 0]
        found.append((draws < truth.values().coefficients[0]).sum(axis=0))
    return np.array(found)


def uniformity(found: np.ndarray, bins: int = 10) -> np.ndarray:
    """For each coefficient, the chi-square p value of its ranks."""
    counts = [np.bincount(own * bins // (_RANKED + 1), minlength=bins) for own in found.T]
    return stats.chisquare(counts, axis=1).pvalue


def calibrated(name: str) -> tuple[Any, Any]:
    """A model with priors as narrow as a real study's values, and a small design."""
    model, design, _ = case(name, 200 / RANGES[name][1])
    priors = {
        "a": dist.LogNormal(0.4, 0.3),
        "t0": dist.LogNormal(-1.2, 0.3),
        "v": dist.Normal(1, 1),
    }
    if RANGES[name][0] == "lineup":
        priors = {"criteria": dist.Normal(1.5, 0.5)}
    return sdt.Model(model.family, priors=priors), design


def calibration() -> Iterator[str]:
    for name in ("Sequential", "Wiener", "TwoStage"):
        p = uniformity(ranks(*calibrated(name), 300, draws=200, chains=2, warmup=150))
        yield f"{name}: 300 data sets, p of uniform ranks by parameter: {np.sort(p).round(2)}"


def _hard_cases() -> Iterator[tuple[str, Any, Any]]:
    wiener = sdt.Model(sdt.diffusion.Wiener(), *map(_BY_SUBJECT, ("v", "a", "t0")))
    for name in ("cavanagh2011_conflict", "massoni2017_dots"):
        yield name, wiener, sdt.datasets.load(name)
    truth = {"v": 1, "a": 1.5, "t0": 0.05, "v|subject": 0.4, "a|subject": 0.2, "t0|subject": 0.3}
    yield "t0 near 0.05 s", wiener, wiener.simulate(sdt.design(50, 30, stimulus=[0, 1]), truth)
    ratings = sdt.Model(sdt.lineup.Ratings(), *map(_BY_SUBJECT, ("mu", "sigma", "criteria")))
    yield "kantner2010_recognition", ratings, sdt.datasets.load("kantner2010_recognition")
    line = sdt.datasets.load("pleskac2010_line")
    line = sdt.diffusion.exclude(line, rt=(0.3, None), confidence_rt=(0.15, None), sd=(None, 4))
    formulas = "v ~ 0 + C(difficulty) + (1 | subject)", "a ~ 0 + instruction + (1 | subject)"
    family = sdt.diffusion.TwoStage("observed")
    yield (
        "pleskac2010_line",
        sdt.Model(family, *formulas, *map(_BY_SUBJECT, ("t0", "criteria"))),
        line,
    )


def convergence() -> Iterator[str]:
    for name, model, table in _hard_cases():
        row, cost = timed(lambda m=model, t=table: m.sample(t).stats.iloc[0])
        yield (
            f"{name}: R-hat {row.r_hat:.3f}, {row.ess:.0f} effective draws, "
            f"{row.divergences} divergences, {duration(cost.wall)}"
        )


@dataclass(frozen=True)
class _ManyStarts(sdt.diffusion.Wiener):
    """With a grid of other starts for `t0` and `lapse`, all of which are tried."""

    enough_starts = 100

    def start(self, given: Any, response: Any, weight: Any, fixed: Any) -> list[Any]:
        starts, shares = (
            super().start(given, response, weight, fixed),
            np.r_[0:0.1:0.021, 0.15, 0.2],
        )
        *edges, median = quantiles(response["rt"], weight, [*shares, 0.5])
        for (share, edge), lead in product(zip(shares, edges, strict=True), (0.1, 0.3)):
            t0, first = jnp.maximum(edge - lead * (median - edge), 0.3 * edge), starts[0]
            scale = ((median - t0) / (median - first["t0"])) ** 0.5
            moved = {"t0": t0, "a": first["a"] * scale, "v": first["v"] / scale}
            starts.append(first | moved | {"lapse": share + 0.002})
        return starts


def peaks() -> Iterator[str]:
    names = "massoni2017_dots", "siedlecka_memory", "lempert2015_clicks", "cavanagh2011_conflict"
    for name in names:
        usual, best = (
            sdt.Model(family).fit(sdt.datasets.load(name), by="subject").stats["loglik"]
            for family in (sdt.diffusion.Wiener(), _ManyStarts())
        )
        missed = (best - usual)[best > usual + 0.01].round(2).tolist()
        yield f"{name}: of {len(best)} subjects, more starts gain {missed} in log likelihood"


def million() -> float:
    return sdt.recover(*case("Sequential"), replications=10**6).summary()["coverage"].min()


def hundred_people(people: int) -> float:
    """CPU seconds for each gradient, from the difference between a longer and a shorter run."""
    model, table = hierarchical(people, 1000)
    runs = [timed(lambda n=n: model.sample(table, n, warmup=100)) for n in (25, 25, 125)][1:]
    steps = [posterior.sample_stats["n_steps"].sum() for posterior, _ in runs]
    return (runs[1][1].cpu - runs[0][1].cpu) / (steps[1] - steps[0])


def scale() -> Iterator[str]:
    run = run_function("benchmarks.trust", "million")
    yield f"A million lineup data sets: {duration(run.wall)}, {run.peak_memory / 1e9:.2f} GB"
    for people in (10, 100):
        run = run_function("benchmarks.trust", "hundred_people", {"people": people})
        memory = f"{run.peak_memory / 1e9:.2f} GB"
        yield f"{people} people with 1,000 trials: {duration(run.result)} a gradient, {memory}"


if __name__ == "__main__":
    # Memory goes first, since a child's peak starts at its parent's size.
    JOBS = {job.__name__: job for job in (scale, coverage, peaks, calibration, convergence)}
    for job in sys.argv[1:] or JOBS:
        for sentence in JOBS[job]():
            print(sentence, flush=True)
