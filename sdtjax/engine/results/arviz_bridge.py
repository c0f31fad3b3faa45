"""All that touches ArviZ, whose versions before and after 1.0 differ in their types and names."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0 when it is imported
    import arviz

_HAS_TREES = not arviz.__version__.startswith("0.")


def inference_data(groups: dict[str, Any]) -> Any:
    return xr.DataTree.from_dict(groups) if _HAS_TREES else arviz.InferenceData(**groups)


def diagnose(draws: np.ndarray) -> dict[str, np.ndarray]:
    """Rank-normalised R-hat and effective sample sizes, for [chains, draws, quantities]."""
    data = xr.Dataset({"x": (("chain", "draw", "quantity"), draws)})
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        r_hat = arviz.rhat(data)["x"].to_numpy() if len(draws) > 1 else draws[0, 0] * np.nan
        return {"r_hat": r_hat, "ess": arviz.ess(data)["x"].to_numpy().round()}


def leave_one_out(log_likelihood: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's PSIS-LOO score and Pareto k, for [chains, draws, rows]."""
    rows = xr.Dataset({"x": (("chain", "draw", "row"), log_likelihood)})
    data = inference_data({"posterior": rows, "log_likelihood": rows})
    with warnings.catch_warnings(action="ignore"):  # callers report the Pareto k themselves
        found = arviz.loo(data, pointwise=True, reff=1.0)
    elpd = found.elpd_i if _HAS_TREES else found.loo_i
    return {"elpd": elpd.to_numpy(), "pareto_k": found.pareto_k.to_numpy()}
