"""Our fits, called as a user would. Nothing heavy is imported that a user would not import."""

from typing import Any

import sdtjax as sdt
from benchmarks.timing import timed


def _timed_fit(model: Any, table: Any, earlier: Any) -> tuple[Any, dict[str, Any]]:
    """The clock runs until the estimates are in a table. A fit of `earlier` goes first."""

    def estimate(data: Any) -> tuple[Any, Any, Any]:
        fit = model.fit(data, progress=False)
        return fit, fit.params, fit.stats

    if earlier is not None:
        estimate(earlier)
    (fit, _, stats), timing = timed(lambda: estimate(table))
    return fit, timing._asdict() | stats[["loglik", "k", "converged"]].to_dict("records")[0]


def orientation(file: str, warm: bool, ranges: bool = False) -> dict:
    """With `ranges`, the model that dynConfiR fits by default."""
    trials = sdt.diffusion.read(
        file, choice="response", confidence="disc_rating", subject="participant"
    )
    origin = "start" if ranges else "middle"
    family = sdt.diffusion.TwoStage(timing="simultaneous", origin=origin)
    model = sdt.Model(family, "v ~ 0 + C(SOA)", w=0.5, lapse=0)
    if ranges:
        model = model.update("w ~ 1", "sw ~ 1", "st0 ~ 1", "criteria ~ 0 + C(choice)")
    first, second = (trials[trials["subject"] == subject] for subject in (1, 2))
    return _timed_fit(model, first, second if warm else None)[1]


def line_study() -> dict:
    from benchmarks.ours.line import line_model, line_trials

    stats = line_model("TwoStage").fit(line_trials(), by="subject", progress=False).stats
    return {"subjects": len(stats), "converged": stats["converged"].sum()}


def _other_lineups(lineups: Any) -> Any:
    return lineups.sample(frac=1, replace=True, random_state=0, ignore_index=True)


def lineup(file: str, bins: list[int], rule: str, warm: bool) -> dict:
    # pyWitness's unequal-variance fit frees a variance that faces share. It cancels in Ensemble.
    shared_variance = [] if rule == "Ensemble" else ["rho ~ 1"]
    model = sdt.Model(getattr(sdt.lineup, rule)(), *shared_variance)
    lineups = sdt.lineup.read(file, bins=bins)
    fit, result = _timed_fit(model, lineups, _other_lineups(lineups) if warm else None)
    if not warm:
        return result
    estimates = fit.params.set_index("parameter")["estimate"][["mu", "sigma"]].to_dict()
    return result | estimates | {"chi2": fit.goodness_of_fit()["chi2"].iloc[0]}


def bootstrap(file: str, bins: list[int], draws: int) -> dict:
    lineups = sdt.lineup.read(file, bins=bins)
    sdt.lineup.partial_auc(_other_lineups(lineups), draws=draws)
    analysis, timing = timed(lambda: sdt.lineup.partial_auc(lineups, draws=draws))
    area = analysis.table.iloc[0]
    limits = {end: area[f"pauc_{end}"] for end in ("lower", "upper")}
    return timing._asdict() | limits | {"pauc": area["pauc"], "draws": draws}
