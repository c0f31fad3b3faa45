"""The two-stage observer whose boundary, interjudgment time and criteria cost least."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import ArrayLike
from scipy.special import logit

from sdtjax.diffusion import two_stage, wiener
from sdtjax.diffusion.process import Process
from sdtjax.engine.display import Block, Printable
from sdtjax.engine.fitting.solver import Evaluation, maximise
from sdtjax.engine.plotting import PALETTE, panels
from sdtjax.errors import InputError

from .drawing import GUIDE, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PARTS = ("decision time (s)", "interjudgment time (s)", "error rate", "Brier score")
_MOST_DRIFTS = 32
# The search is in units where the typical drift is 1, so that these suit every task.
_STARTS = ((1.0, 1.0), (3.0, 0.3), (0.3, 0.3), (2.0, 0.02))  # a and tau
_LEAST, _MOST = 1e-4, 100.0
# The solver's tolerances are those of a log likelihood, so log cost is scaled up to one.
_SHARPNESS = 1e3


class _Task(NamedTuple):
    process: Process  # one row for each drift, and any boundary
    shares: Any  # of the drifts
    probabilities: Any  # that the ratings state
    prices: Any  # of _PARTS


@jax.jit
def _performance(task: _Task, a: Any, tau: Any, criteria: Any) -> Array:
    """The expected value of each of _PARTS. The upper boundary is the correct one."""
    process, correct = task.process._replace(a=a), jnp.arange(2.0)[:, None]
    t, weights = wiener.quadrature_times(correct, process)
    rating = jnp.arange(len(task.probabilities), dtype=float)[:, None, None, None]
    stage = two_stage.SecondStage(tau)
    density = jnp.exp(two_stage.logpdf(t, correct, rating, criteria, process, stage, "middle"))
    mass = density * weights * task.shares  # [rating, time, correct, drift]
    squared_error = (task.probabilities[:, None, None, None] - correct) ** 2
    return jnp.stack([jnp.sum(mass * t), tau, mass[:, :, 0].sum(), jnp.sum(mass * squared_error)])


@dataclass(frozen=True, repr=False, eq=False)
class OptimalObserver(Printable):
    """The best `a`, `tau` and `criteria`, as `TwoStage` defines them, and their `cost` a trial."""

    a: float
    tau: float
    criteria: np.ndarray
    converged: bool
    task: _Task

    @property
    def cost(self) -> float:
        return float(self.at()["cost"].sum())

    def at(
        self, a: float | None = None, tau: float | None = None, criteria: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Each part of the cost at the optimum, or with some settings replaced by a person's."""
        a, tau = (self.a if a is None else a), (self.tau if tau is None else tau)
        criteria = self.criteria if criteria is None else np.asarray(criteria, float)
        _check_positive(a=a, tau=tau)
        if criteria.shape != self.criteria.shape or not np.all(np.diff(criteria) >= 0):
            raise InputError(f"criteria are {len(self.criteria)} ascending numbers: {criteria}.")
        expected = np.asarray(_performance(self.task, float(a), float(tau), criteria))
        prices = self.task.prices
        return pd.DataFrame(
            {"part": _PARTS, "expected": expected, "price": prices, "cost": expected * prices}
        )

    def blocks(self) -> list[Block]:
        criteria = ", ".join(f"{each:.3g}" for each in self.criteria)
        return [
            f"The optimal observer has a = {self.a:.4g}, tau = {self.tau:.3f} s and criteria "
            f"{criteria}, at a cost of {self.cost:.4g} a trial.",
            "" if self.converged else "The search did not come to rest: these may not be the best.",
            self.at(),
        ]

    def plot(self, ax: Any = None) -> list[Axes]:
        """The cost and its parts against `a` and against `tau`, with the rest held as they are."""
        made = panels(ax, 2)
        longest = max(3 * self.tau, self.at()["expected"][0])
        sweeps = ("a", 2.5 * self.a, "Boundary a"), ("tau", longest, "Interjudgment time tau (s)")
        for own, (name, end, label) in zip(made, sweeps, strict=True):
            x = np.linspace(0.01, 1, 50) * end
            costs = np.array([self.at(**{name: each})["cost"] for each in x])
            own.plot(x, costs.sum(axis=1), color="black", label="total")
            for part, cost, color in zip(_PARTS, costs.T, PALETTE, strict=False):
                own.plot(x, cost, color=color, linewidth=1, label=part.removesuffix(" (s)"))
            own.plot(getattr(self, name), self.cost, "o", color="black")
            own.axvline(getattr(self, name), **GUIDE)
            own.set(xlabel=label, ylabel="Cost per trial", ylim=(0, 2.2 * self.cost))
        add_legend(made[1], ())
        return made


def optimal_observer(
    v: ArrayLike,
    *,
    time: float,
    error: float,
    brier: float,
    confidence_time: float | None = None,
    sv: float = 0.0,
    sw: float = 0.0,
    probabilities: ArrayLike = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    a: float | None = None,
    tau: float | None = None,
) -> OptimalObserver:
    """Minimise the expected cost of a trial, for an unbiased observer who is not told its drift.

    Args:
        v: The drift toward the correct answer, or several that are equally likely.
        time, error, brier: The prices of a second of deciding, of a wrong choice, and of a unit
            of (stated probability - correct)^2.
        confidence_time: The price of a second between choice and rating. By default, `time`.
        sv, sw: Variability across trials, which the observer cannot change.
        probabilities: What the ratings state, in ascending order.
        a, tau: Hold one of these fixed, to find the best use of the rest.
    """
    confidence_time = time if confidence_time is None else confidence_time
    fixed = {name: value for name, value in (("a", a), ("tau", tau)) if value is not None}
    _check_positive(time=time, confidence_time=confidence_time, brier=brier, **fixed)
    if not (0 <= error < np.inf and 0 <= sv < np.inf and 0 <= sw < 1):
        raise InputError(f"error and sv are 0 or more, and sw is in [0, 1): {error}, {sv}, {sw}.")
    drifts, shares = _drifts(v)
    stated = np.asarray(probabilities, float)
    if stated.ndim != 1 or len(stated) < 2 or not _ascend_within_unit(stated):
        raise InputError(f"probabilities are two or more, ascending from 0 to 1, not {stated}.")
    prices = np.array([time, confidence_time, error, brier], float)
    task = _Task(Process.of(drifts, 1.0, 0.5, 0.0, sv, sw), shares, stated, prices)

    # With one known drift, these criteria are exact: the log odds of being correct are 2 v x.
    criteria = logit((stated[1:] + stated[:-1]) / 2) / 2
    starts = np.array([[*np.log(each), criteria[0], *np.diff(criteria)] for each in _STARTS])
    held = np.array([fixed.get(name, np.nan) for name in ("a", "tau")])
    settings, converged = jax.device_get(_search(task, starts, shares @ drifts, held))
    return OptimalObserver(
        float(settings[0]), float(settings[1]), settings[2], bool(converged), task
    )


@jax.jit
def _search(task: _Task, starts: Any, drift: Any, held: Any) -> tuple[tuple[Array, ...], Array]:
    def settings(point: Array) -> tuple[Array, ...]:
        free = jnp.exp(point[:2]) / jnp.stack([drift, drift**2])
        return *jnp.where(jnp.isnan(held), free, held), jnp.cumsum(point[2:]) / drift

    def merit(point: Array) -> Array:
        return -_SHARPNESS * jnp.log(task.prices @ _performance(task, *settings(point)))

    def evaluate(point: Array) -> Evaluation:
        # A rough curvature, which the solver refines from the gradients that it meets.
        return Evaluation(*jax.value_and_grad(merit)(point), _SHARPNESS / 10 * jnp.eye(len(point)))

    gaps = starts.shape[1] - 3
    lower = np.array([np.log(_LEAST), np.log(_LEAST), -_MOST, *[_LEAST] * gaps])
    upper = np.array([np.log(_MOST), np.log(_MOST), _MOST, *[_MOST] * gaps])
    found, _ = maximise(evaluate, starts, lower, upper, enough=len(starts))
    return settings(found.point), found.stationary


def _drifts(v: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Distinct drifts and their shares. Even quantiles stand for a great many."""
    v = np.ravel(np.asarray(v, float))
    if not (len(v) and np.isfinite(v).all() and v.mean() > 0):
        raise InputError("v is the drift toward the correct answer, so its mean must be above 0.")
    if len(np.unique(v)) > _MOST_DRIFTS:
        v = np.quantile(v, (np.arange(_MOST_DRIFTS) + 0.5) / _MOST_DRIFTS)
    drifts, counts = np.unique(v, return_counts=True)
    return drifts, counts / len(v)


def _ascend_within_unit(values: np.ndarray) -> bool:
    return bool(values[0] >= 0 and values[-1] <= 1 and np.all(np.diff(values) > 0))


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if np.ndim(value) or not 0 < value < np.inf:
            raise InputError(f"{name} is {value}, but must be one number above 0.")
