"""`sdtjax recover`: simulate a planned study many times, and fit each."""

from types import ModuleType
from typing import Any

import pandas as pd

from sdtjax import catalog, lineup, tables
from sdtjax.cli import methods
from sdtjax.cli.folder import Folder
from sdtjax.cli.modelling import build, read_for
from sdtjax.cli.options import AnyReading, Modelling, Output, Planning, items, number, pairs
from sdtjax.cli.printing import announce, show
from sdtjax.cli.report import Picture, write_report
from sdtjax.cli.status import Status
from sdtjax.engine.model import Model
from sdtjax.engine.studies.recovery import recover
from sdtjax.errors import InputError
from sdtjax.tables.designs import design, design_like

_USUAL_TRIALS = 500


def run(
    pilot: str | None,
    modelling: Modelling,
    plan: Planning,
    reading: AnyReading,
    output: Output,
    priors: list[str] | None,
    seed: int,
) -> int:
    folder = Folder.of(output, ["summary", "stats", "estimates"], ["recovery", "tradeoffs"])
    model, field = build(modelling, priors), catalog.find(modelling.model).field
    truth: Any = _truth(model, plan.truth) or None
    source = _in_words(plan.truth) if plan.truth else "were drawn from the priors"
    if pilot is None:
        if plan.by or reading != AnyReading():
            raise InputError("--by and the options for reading need a FILE of pilot data.")
        rows = _planned(field, modelling.model, plan)
    else:
        if plan.condition:
            raise InputError("A pilot FILE has its own conditions. Leave out --condition.")
        table = read_for(model, pilot, reading, plan.by or ())
        if truth is None and not priors:
            truth, source = _pilot_estimates(model, table, plan), "were the pilot's estimates"
        rows = _like(table, field, plan, seed)
    announce("Simulating and fitting")
    study = recover(
        model, rows, truth, replications=plan.replications, seed=seed, folder=plan.checkpoints
    )
    stats = {"replications": plan.replications, "n": study.found.n[0], "converged": study.converged}
    found = {"summary": study.summary(), "stats": pd.DataFrame([stats])}
    show(output, [*study.blocks(), f"True values {source}."], found)
    if folder:
        folder.write_tables(**found, estimates=study.table)
        recovered = folder.write_figure("recovery", study.plot())
        tradeoffs = folder.write_figure("tradeoffs", study.plot_tradeoffs())
        sections: methods.Sections = {
            "Recovery": [*study.blocks(), Picture(recovered, "Estimates against true values.")],
            "Trade-offs": [Picture(tradeoffs, "Parameters whose errors correlate trade off.")],
        }
        described = methods.of_recovery(study, source, seed)
        write_report(folder, "Parameter recovery", sections | described)
    return Status.OK if study.converged else Status.NOT_CONVERGED


def _planned(field: ModuleType, model: str, plan: Planning) -> pd.DataFrame:
    named = pairs("--condition", plan.condition, "difficulty=1,2,3")
    if field is lineup:
        size = "1" if catalog.find(model).family is lineup.Ratings else "6"
        named = {"target_present": "1,0", "size": size} | named
    if clash := named.keys() & {"trials", "subjects", "between"}:
        raise InputError(f'--condition cannot be named "{min(clash)}". Choose another name.')
    conditions: dict[str, Any] = {name: _levels(text) for name, text in named.items()}
    cells = len(design(**conditions))
    return design(-(-(plan.trials or _USUAL_TRIALS) // cells), **conditions)


def _levels(text: str) -> list[Any]:
    try:
        return pd.to_numeric(items(text)).tolist()
    except ValueError:
        return items(text)


def _pilot_estimates(model: Model, table: pd.DataFrame, plan: Planning) -> pd.DataFrame:
    params = model.fit(table, plan.by).params
    if not len(params := params[params["status"] != "not converged"]):
        raise InputError("The fit to the pilot data did not converge. Give values with --truth.")
    return params


def _like(table: pd.DataFrame, field: ModuleType, plan: Planning, seed: int) -> pd.DataFrame:
    """The pilot's own rows, or as many as --trials or one group under --by has."""
    if plan.trials is None and not plan.by:
        return table
    rows = tables.usable(table).reset_index(drop=True)
    if field is lineup and "count" in rows:
        rows = rows.loc[rows.index.repeat(rows.pop("count").round().astype(int))]
    if missing := set(plan.by or ()) - set(rows):
        raise InputError(f'--by: there is no column "{min(missing)}".')
    trials = plan.trials or int(rows.groupby(plan.by, observed=True).size().median())
    return design_like(rows, trials, seed=seed)


def _in_words(texts: list[str]) -> str:
    spelled = (text.replace("=", " = ").replace(",", ", ").replace(":", " to ") for text in texts)
    ranges = ", drawn uniformly within ranges" * any(":" in text for text in texts)
    return f"were {'; '.join(spelled)}{ranges}"


def _truth(model: Model, texts: list[str] | None) -> dict[str, Any]:
    """A tuple is a range. That of a vector has all of its lower ends, and then all of its upper."""
    truth: dict[str, Any] = {}
    for name, text in pairs("--truth", texts, "v=0.5:2").items():
        ends = [[number(x, f"--truth {name}") for x in each.split(":", 1)] for each in items(text)]
        values = [tuple(each) if len(each) == 2 else each[0] for each in ends]
        if model.parameter(name).length is None:
            truth[name] = values if len(values) > 1 else values[0]
        else:
            truth[name] = tuple([each[side] for each in ends] for side in (0, -1))
    return truth
