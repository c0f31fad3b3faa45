"""Our hierarchical Wiener model of Cavanagh's data."""

import sdtjax as sdt
from benchmarks.timing import timed


def cavanagh(**settings: int) -> dict:
    trials = sdt.datasets.load("cavanagh2011_conflict")
    formulas = [f"{name} ~ 1 + (1 | subject)" for name in ("v", "a", "t0")]
    model = sdt.Model(sdt.diffusion.Wiener(), *formulas)
    posterior, timing = timed(lambda: model.sample(trials, progress=False, **settings))
    stats = posterior.stats[["ess", "r_hat", "divergences"]].to_dict("records")[0]
    means = posterior.params.groupby("parameter")["estimate"].first()[["v", "a", "t0", "w"]]
    return timing._asdict() | stats | means.to_dict()
