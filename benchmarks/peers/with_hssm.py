"""HSSM's Wiener density with its gradient, and its hierarchical model of Cavanagh's data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.columns import read_columns, read_rows
from benchmarks.timing import best_of, timed

_NAMES = ("v", "a", "w", "t0", "sv")


def _data(trials: dict) -> np.ndarray:
    return np.column_stack([trials["rt"], 2 * trials["choice"] - 1])


def _compile(backend: str) -> Callable:
    import pytensor
    import pytensor.tensor as pt
    from hssm.likelihoods.analytical import logp_ddm_sdv

    data, params = pt.dmatrix("data"), pt.dscalars(*_NAMES)
    v, a, w, t0, sv = params
    total = logp_ddm_sdv(data, v, a / 2, w, t0, sv).sum()
    function = pytensor.function([data, *params], [total, *pt.grad(total, params)], mode=backend)
    return lambda data, values: np.array(function(data, *(values[name] for name in _NAMES)))


def gradient(trials: str, reference: str, params: dict[str, float]) -> dict:
    import hssm

    hssm.set_floatX("float64")
    data = _data(read_columns(trials))
    functions = {backend: _compile(backend) for backend in ("NUMBA", "JAX")}
    timings = {name: best_of(lambda f=f: f(data, params)) for name, f in functions.items()}
    faster = min(timings, key=timings.get)
    checked = [functions[faster](_data(row), row)[0] for row in read_rows(reference)]
    every = {name: timing._asdict() for name, timing in timings.items()}
    return every[faster] | every | {"backend": faster, "reference": checked}


def cavanagh(file: str, draws: int, warmup: int, chains: int) -> dict:
    import numpyro

    numpyro.set_host_device_count(chains)  # before JAX starts, or the chains run one by one
    import hssm
    import pandas as pd

    hssm.set_floatX("float64")
    table = pd.read_csv(file)
    table = table[["rt"]].assign(response=2 * table["response"] - 1, subject=table["subj_idx"])
    varying = ("v", "a", "t")

    def sample() -> Any:
        include = [{"name": name, "formula": f"{name} ~ 1 + (1|subject)"} for name in varying]
        return hssm.HSSM(data=table, model="ddm", include=include).sample(
            sampler="numpyro",
            draws=draws,
            tune=warmup,
            chains=chains,
            cores=chains,
            random_seed=0,
            progressbar=False,
            compute_convergence_checks=False,
            idata_kwargs={"log_likelihood": False},
        )

    trace, timing = timed(sample)
    return timing._asdict() | _diagnose(trace, varying)


def _diagnose(trace: Any, varying: tuple[str, ...]) -> dict[str, float]:
    """Over what our own figure covers: the population, and each subject's values."""
    import arviz
    import xarray

    draws = trace["posterior"]
    quantities = {"z": draws["z"]}
    for name in varying:
        quantities[name] = draws[f"{name}_Intercept"]
        quantities[f"{name} spread"] = draws[f"{name}_1|subject_sigma"]
        quantities[f"{name} of each"] = quantities[name] + draws[f"{name}_1|subject"]
    every = xarray.Dataset(quantities)
    v, a, t, z = (float(every[name].mean()) for name in (*varying, "z"))
    return {
        "ess": min(float(each.min()) for each in arviz.ess(every).data_vars.values()),
        "r_hat": max(float(each.max()) for each in arviz.rhat(every).data_vars.values()),
        "divergences": int(trace["sample_stats"]["diverging"].sum()),
        **{"v": v, "a": 2 * a, "t0": t, "w": z},
    }
