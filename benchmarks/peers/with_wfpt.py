"""hddm-wfpt's Wiener density at its default settings, and fits over it."""

import numpy as np
from hddm_wfpt import wfpt
from scipy.optimize import minimize

from benchmarks.columns import read_columns, read_rows
from benchmarks.peers.loop import fit_each
from benchmarks.timing import best_of


def _signed_times(trials: dict) -> np.ndarray:
    return np.atleast_1d(trials["rt"] * (2 * trials["choice"] - 1))


def _log_density(times: np.ndarray, params: dict[str, float]) -> np.ndarray:
    v, sv, a, w, t0 = (params[name] for name in ("v", "sv", "a", "w", "t0"))
    sw, st0 = params.get("sw", 0), params.get("st0", 0)
    return wfpt.pdf_array(times, v, sv, a, w, sw, t0 + st0 / 2, st0, logp=True)


def density(trials: str, reference: str, params: dict[str, float]) -> dict:
    times = _signed_times(read_columns(trials))
    checked = [_log_density(_signed_times(row), row)[0] for row in read_rows(reference)]
    return best_of(lambda: _log_density(times, params))._asdict() | {"reference": checked}


def _fit(times: np.ndarray) -> tuple[float, bool]:
    fastest = np.abs(times).min()

    def cost(point: np.ndarray) -> float:
        v, a, w, t0 = point
        # Finite differences need a finer series than pdf_array's default. HSSM asks for this one.
        loglik = wfpt.wiener_like(times, v, 0, a, w, 0, t0, 0, err=1e-8)
        return -max(loglik / len(times), -1e3)

    bounds = [(-10, 10), (0.2, 6), (0.05, 0.95), (0, 0.99 * fastest)]
    found = minimize(cost, [0.5, 1.2, 0.5, 0.8 * fastest], method="L-BFGS-B", bounds=bounds)
    return found.x[0], found.success


def recover(file: str, truth: dict[str, float], trials: int) -> dict:
    return fit_each(_fit, list(_signed_times(read_columns(file)).reshape(-1, trials)), truth["v"])
