"""Our recovery studies, which simulate and fit."""

from functools import partial
from typing import Any

import sdtjax as sdt
from benchmarks.timing import timed


def sequential(
    truth: dict[str, Any], size: int, each: int, has_positions: bool, count: int
) -> dict:
    design = sdt.design(each, target_present=[True, False], position=range(1, size + 1), size=size)
    if not has_positions:
        design = design.drop(columns="position")
    return _recover(sdt.Model(sdt.lineup.Sequential()), design, truth, count, "mu")


def wiener(truth: dict[str, float], trials: int, count: int) -> dict:
    model = sdt.Model(sdt.diffusion.Wiener(), lapse=0)  # the likelihood that the peer has
    return _recover(model, sdt.design(trials), truth, count, "v")


def _recover(model: Any, design: Any, truth: dict[str, Any], count: int, shown: str) -> dict:
    recover = partial(sdt.recover, model, design, truth, replications=count, progress=False)
    _, first = timed(lambda: recover(seed=0))
    study, second = timed(lambda: recover(seed=1))
    rmse = study.summary().set_index("parameter")["rmse"][shown]
    found = {"count": count, "rmse": rmse, "converged": study.converged}
    return second._asdict() | found | {"first": first._asdict()}
