"""Sample paths of the evidence through both stages, to show how a model makes its responses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from sdtjax.diffusion.families.marker import Marker
from sdtjax.diffusion.families.two_stage import TwoStage
from sdtjax.engine.plotting import PALETTE, axes, literal
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError, check_count
from sdtjax.tables import usable

from .diffusing import diffusion_family, parameters_and_given
from .drawing import GUIDE
from .source import columns_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = 2000  # in the time a^2


class _Trial(NamedTuple):
    """One row's values. Of `tau` and `rates`, a second stage has one."""

    v: float
    a: float
    w: float
    sv: float
    sw: float
    v_ratio: float = 1.0
    tau: float | None = None
    rates: np.ndarray | None = None
    lines: np.ndarray | None = None  # criteria or markers, after a lower and an upper choice

    def levels(self, choice: int) -> np.ndarray:
        """The lines as evidence: they are measured from the middle, toward the chosen side."""
        assert self.lines is not None
        return self.a / 2 + (2 * choice - 1) * self.lines[choice]


def sample_paths(
    result: Result, where: Mapping[str, Any] | None = None, *, paths: int = 6, seed: int = 0
) -> pd.DataFrame:
    """Evidence against time for the first row that matches `where`, as {column: value}.

    The columns are `path`, `choice`, `stage` (1 or 2), `time` from the start of accumulation, and
    `evidence`. Paths take small time steps: for exact responses use the result's `simulate`.
    """
    return _sample(_trial(result, where or {}), paths, seed)


def plot_paths(
    result: Result,
    where: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
    *,
    paths: int = 6,
    seed: int = 0,
) -> Axes:
    """`sample_paths`, with a dot at each choice and a square at each rating."""
    trial = _trial(result, where or {})
    table, ax = _sample(trial, paths, seed), axes(ax)
    for (_, choice, stage), rows in table.groupby(["path", "choice", "stage"]):
        color, x, y = PALETTE[1 - choice], rows["time"].to_numpy(), rows["evidence"].to_numpy()
        ax.plot(x, y, color=color, linewidth=0.6, alpha=0.9 if stage == 1 else 0.4)
        ax.plot(x[-1], y[-1], "o" if stage == 1 else "s", color=color, mec="white", zorder=3)
    for boundary in (0, trial.a):
        ax.axhline(boundary, color="black", linewidth=1)
    ax.plot([], [], "o", color="0.25", label="choice")
    if table["stage"].max() == 2:
        ax.plot([], [], "s", color="0.25", label="rating")
    if trial.lines is not None:
        name = "criteria" if trial.rates is None else "markers"
        for choice in np.unique(table["choice"]):
            for level in trial.levels(choice):
                ax.axhline(level, **GUIDE).set_color(PALETTE[1 - choice])
        ax.plot([], [], **GUIDE, label=name)
    title = ", ".join(f"{name} = {value}" for name, value in (where or {}).items())
    ax.legend(title=literal(title), frameon=False, fontsize="small", ncols=3, loc=(0, 1))
    ax.set(xlabel="Time of accumulation (s)", ylabel="Evidence", xlim=(0, None))
    return ax


def _first_match(table: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    rows = usable(table)
    for name in columns_named(rows, list(where)):
        if not (rows[name] == where[name]).any():
            known = rows[name].drop_duplicates().head(12).tolist()
            raise InputError(f"No such row has {name} = {where[name]!r}. Choose from {known}.")
        rows = rows[rows[name] == where[name]]
    return rows.iloc[:1]


def _trial(result: Result, where: Mapping[str, Any]) -> _Trial:
    family = diffusion_family(result)
    params, given = parameters_and_given(result, _first_match(result.table, where))
    own = {name: np.asarray(value)[0] for name, value in params.items()}
    drift = np.asarray(family.drift(params, given)).item()
    trial = _Trial(drift, own["a"], own["w"], own["sv"], own["sw"])
    if isinstance(family, Marker):
        return trial._replace(rates=own["rates"], lines=np.tile(own["markers"], (2, 1)))
    if not isinstance(family, TwoStage):
        return trial
    stage = family.stage(params, given)
    trial = trial._replace(tau=stage.tau.item(), v_ratio=own["v_ratio"])
    # Otherwise the criteria move with time or from trial to trial, and no line can show them.
    if family.origin == "middle" and stage.lam is None and stage.visibility is None:
        both = np.broadcast_to(own["criteria"], (2, own["criteria"].shape[-1]))
        trial = trial._replace(lines=both)
    return trial


def _sample(trial: _Trial, paths: int, seed: int) -> pd.DataFrame:
    rng, step, tables = np.random.default_rng(seed), trial.a**2 / _STEPS, []
    for path in range(check_count("paths", paths)):
        choice, stages = _stages(trial, step, rng)
        start = 0.0
        for stage, evidence in enumerate(stages, 1):
            time = start + step * np.arange(len(evidence))
            labels = {"path": path, "choice": choice, "stage": stage}
            tables.append(pd.DataFrame(labels | {"time": time, "evidence": evidence}))
            start = time[-1]
    return pd.concat(tables, ignore_index=True)


def _stages(trial: _Trial, step: float, rng: np.random.Generator) -> tuple[int, list[np.ndarray]]:
    """One path's choice, and its evidence at each step of each stage."""
    a, drift, reach = trial.a, rng.normal(trial.v, trial.sv), np.sqrt(step)

    def walk(start: float, drift: float, stops: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        path = np.array([start])
        while not (stopped := stops(path)).any():
            moves = rng.normal(drift * step, reach, max(len(path), _STEPS))
            path = np.append(path, path[-1] + np.cumsum(moves))
        return path[: stopped.argmax() + 1]

    start = a * (trial.w + trial.sw * rng.uniform(-0.5, 0.5))
    first = walk(start, drift, lambda x: (x <= 0) | (x >= a)).clip(0, a)
    choice = int(first[-1] == a)
    if (tau := trial.tau) is not None:
        second = walk(first[-1], drift * trial.v_ratio, lambda x: step * np.arange(len(x)) >= tau)
        return choice, [first, second]
    if trial.rates is None:
        return choice, [first]
    levels, patience = trial.levels(choice), rng.exponential()

    def at_a_marker(x: np.ndarray) -> np.ndarray:
        local_time = (np.abs(x[:, None] - levels[1:-1]) < reach) * step / (2 * reach)
        beyond = (x <= levels.min()) | (x >= levels.max())
        return beyond | (np.cumsum(local_time @ trial.rates) > patience)

    return choice, [first, walk(first[-1], drift, at_a_marker)]
