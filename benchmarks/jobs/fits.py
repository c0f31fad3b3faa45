"""Fits of real data, cold and warm, and bootstraps."""

from benchmarks.jobs.bench import Bench, Row
from benchmarks.timing import Run

ORIENTATION, LINEUPS = "hellmann2023_orientation", "sealecarlisle2019_simultaneous"
BINS = [-1, 60, 80, 100]


def _cold_and_warm(
    job: str, peer: str, runs: tuple[Run, Run, Run], targets: tuple[float, float], accuracy: str
) -> list[Row]:
    """`accuracy` is a template, which each side's result fills."""
    cold, warm, theirs = runs
    filled = accuracy.format(**warm.result), accuracy.format(**theirs.result)
    calls = warm.result["wall"], theirs.result["wall"]
    return [
        Row.of(f"{job}, cold", peer, (cold.wall, theirs.wall), targets[0], filled),
        Row.of(f"{job}, warm", peer, calls, targets[1], filled),
    ]


_LIKELIHOOD = "loglik {loglik:.3f}, {k} parameters"


def orientation(bench: Bench) -> list[Row]:
    peer, file = bench.peer("dynConfiR"), bench.data(ORIENTATION)
    cold, warm = (bench.ours("fits.orientation", file=file, warm=warm) for warm in (False, True))
    theirs = bench.dynconfir("fit_from_one_start", file, bench.size(8000, 25))  # 8000: its default
    job, runs = "2DSD fit of the orientation data", (cold, warm, theirs)
    return _cold_and_warm(job, f"{peer}, one start", runs, (15, 500), _LIKELIHOOD)


def orientation_ranges(bench: Bench) -> list[Row]:
    peer, file = bench.peer("dynConfiR"), bench.data(ORIENTATION)
    ours = bench.ours("fits.orientation", file=file, warm=True, ranges=True).result
    theirs = bench.dynconfir("fit_by_default", file, limit=bench.options.limit)
    if theirs.stopped:
        # Starting R and loading the package are no part of the fit.
        seconds, reached = max(theirs.wall - bench.dynconfir("version").wall, 0), "stopped early"
    else:
        seconds, reached = theirs.result["wall"], _LIKELIHOOD.format(**theirs.result)
    job, accuracy = "2DSD fit with sw and st0 free, warm", (_LIKELIHOOD.format(**ours), reached)
    row = Row.of(job, f"{peer}, default fit", (ours["wall"], seconds), 200, accuracy)
    if theirs.stopped:
        row = row._replace(theirs=f"over {row.theirs}", ratio=f"over {row.ratio}")
    return [row]


def line_memory(bench: Bench) -> list[Row]:
    bench.data("pleskac2010_line")
    run = bench.ours("fits.line_study")
    return [
        Row(
            "Peak memory in GB to fit the whole line study (the target is a ceiling)",
            ours=f"{run.peak_memory / 1e9:.2f}",
            target="1.5",
            our_accuracy="{converged} of {subjects} fits converged".format(**run.result),
        )
    ]


def lineup(bench: Bench, rule: str) -> list[Row]:
    peer = bench.peer("pyWitness")
    shared = {"file": bench.data(LINEUPS), "bins": BINS, "rule": rule}
    cold, warm = (bench.ours("fits.lineup", warm=warm, **shared) for warm in (False, True))
    steps = bench.size(5000, 5)  # 5000: its default
    theirs = bench.theirs("pyWitness", "with_pywitness.fit", steps=steps, **shared)
    accuracy = "chi-square {chi2:.2f}, mu {mu:.3f}, sigma {sigma:.3f}"
    job = f"{rule} fit, unequal variance"
    return _cold_and_warm(job, peer, (cold, warm, theirs), (3, 200), accuracy)


def bootstrap(bench: Bench) -> list[Row]:
    """Each side takes its default number of samples. pyWitness's cost per sample is constant."""
    peer, shared = bench.peer("pyWitness"), {"file": bench.data(LINEUPS), "bins": BINS}
    ours = bench.ours("fits.bootstrap", draws=2000, **shared)
    theirs = bench.theirs(
        "pyWitness", "with_pywitness.bootstrap", draws=bench.size(200, 10), **shared
    )
    sides = ours.result, theirs.result
    seconds = tuple(side["wall"] / side["draws"] for side in sides)
    template = "{pauc:.4f} ({lower:.4f} to {upper:.4f}), {draws} samples"
    accuracy = tuple(template.format(**side) for side in sides)
    peer += ", which also bootstraps its other measures"
    return [Row.of("Bootstrap of a partial AUC, per sample", peer, seconds, 500, accuracy)]
