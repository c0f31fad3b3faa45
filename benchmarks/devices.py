"""Two CPU cores beside a GPU: python -m benchmarks.devices [JOB ...]

Each job runs the same code in a process for each device, both at once if there are cores to spare.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.timing import best_of, markdown_row, markdown_table, rounded, run_function, timed

_SECONDS = 3  # of warm work, by which a recovery study is sized
JOBS = {
    "wiener": ("density", {"rated": False}, "million Wiener densities with gradient a second"),
    "two-stage": ("density", {"rated": True}, "million 2DSD densities with gradient a second"),
    **{
        f"recover-{name.lower()}": ("recovery", {"name": name}, f"{name} data sets a second")
        for name in ("Sequential", "Ensemble", "Wiener", "TwoStage")
    },
    "sample-small": (
        "sampling",
        {"people": 14, "trials": 300},
        "effective draws a second, 14 x 300",
    ),
    "sample-large": (
        "sampling",
        {"people": 100, "trials": 1000},
        "effective draws a second, 100 x 1,000",
    ),
}


def backend() -> str:
    import jax

    return jax.devices()[0].device_kind


def density(rated: bool) -> float:
    import numpy as np

    import sdtjax as sdt

    import jax  # isort: skip

    count = 10**7 if jax.default_backend() != "cpu" else 10**6
    rng = np.random.default_rng(0)
    columns = rng.uniform(0.35, 2, count), rng.integers(2, size=count), rng.integers(4, size=count)
    columns = jax.device_put([column.astype(float) for column in columns])

    def total(p: dict, rt: jax.Array, choice: jax.Array, rating: jax.Array) -> jax.Array:
        if rated:
            second = {"tau": p["a"] / 3, "criteria": np.arange(3.0)}
            return sdt.diffusion.two_stage_logpdf(rt, choice, rating, **p, **second).sum()
        return sdt.diffusion.wiener_logpdf(rt, choice, **p).sum()

    values, both = (
        {"v": 1.0, "a": 1.5, "w": 0.45, "t0": 0.3, "sv": 1.0},
        jax.jit(jax.value_and_grad(total)),
    )
    return count / 1e6 / best_of(lambda: jax.block_until_ready(both(values, *columns))).wall


def recovery(name: str) -> float:
    import sdtjax as sdt
    from benchmarks.cases import RANGES, case

    study = case(name, **({"lapse": 0} if RANGES[name][0] == "diffusion" else {}))
    count, _ = 64, sdt.recover(*study, replications=64, progress=False)
    while True:
        found, cost = timed(lambda n=count: sdt.recover(*study, replications=n, progress=False))
        assert found.converged > 0.98
        if cost.wall > _SECONDS / 2:
            return count / cost.wall
        count *= 3


def sampling(people: int, trials: int) -> float:
    """The least effective sample size of the population's values, compilation included."""
    import numpy as np

    from benchmarks.cases import hierarchical

    model, table = hierarchical(people, trials)
    posterior, cost = timed(lambda: model.sample(table, progress=False))
    from numpyro.diagnostics import effective_sample_size

    draws = np.concatenate([posterior.draws.coefficients, posterior.draws.sds], axis=-1)
    return effective_sample_size(draws).min() / cost.wall


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    device = run_function("benchmarks.devices", "backend").result
    sides = [{"cores": cores[:2], "environment": {"JAX_PLATFORMS": "cpu"}}]
    if device != "cpu":
        sides.append({"cores": cores[2:] or cores})
    print(markdown_table(["job", "two CPU cores", device if sides[1:] else "no GPU", "ratio"]))
    with ThreadPoolExecutor(2 if len(cores) >= 6 else 1) as pool:
        for name in sys.argv[1:] or JOBS:
            function, arguments, title = JOBS[name]
            runs = [
                pool.submit(run_function, "benchmarks.devices", function, arguments, **s)
                for s in sides
            ]
            cpu, *gpu = (run.result().result for run in runs)
            cells = [rounded(gpu[0]), rounded(gpu[0] / cpu)] if gpu else ["", ""]
            print(markdown_row([title, rounded(cpu), *cells]), flush=True)


if __name__ == "__main__":
    main()
