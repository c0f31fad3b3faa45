"""`sdtjax demo`: a simulated study of each kind, from its file to its report."""

import shlex
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from sdtjax import catalog
from sdtjax.cli import estimating
from sdtjax.cli.folder import Folder
from sdtjax.cli.modelling import build, read_for
from sdtjax.cli.options import Modelling, Output, Reading
from sdtjax.engine.display import table_as_text
from sdtjax.tables.designs import design


class Study(NamedTuple):
    name: str
    modelling: Modelling
    factors: dict[str, Any]
    repeats: int
    truth: dict[str, Any]
    responses: list[str]


_STUDIES = (
    Study(
        "lineups",
        Modelling("sequential"),
        {"target_present": [1, 0], "size": [6], "position": range(1, 7)},
        250,
        {"mu": 1.6, "sigma": 0.8, "criteria": [1.2, 1.5, 1.8, 2.2]},
        ["response", "picked", "confidence"],
    ),
    Study(
        "trials",
        Modelling("two-stage", ["v ~ 0 + difficulty"]),
        {"difficulty": ["easy", "hard"], "stimulus": [0, 1]},
        750,
        {"v": {"easy": 1.8, "hard": 0.7}, "a": 1.6, "t0": 0.3, "w": 0.5, "sv": 1.0}
        | {"lapse": 0.02, "tau": 0.6, "criteria": [0.3, 1.2, 2.2]},
        ["choice", "rt", "confidence"],
    ),
)


def run(out: Path, seed: int) -> int:
    places = (out if run == 1 else out / f"run-{run}" for run in count(1))
    place = next(path for path in places if not _has_a_run(path))
    return max([_demonstrate(study, place, seed) for study in _STUDIES])


def _has_a_run(path: Path) -> bool:
    return any(any(path.glob(f"{study.name}*")) for study in _STUDIES)


def _demonstrate(study: Study, place: Path, seed: int) -> int:
    entry, model = catalog.find(study.modelling.model), build(study.modelling)
    rows = design(study.repeats, **study.factors)
    print(f"Simulating {len(rows):,} {study.name}, and fitting the {entry.title}.", flush=True)
    truth, data = model.at(rows, study.truth), Folder(place, [f"{study.name}.csv"], False)
    data.write_tables(**{study.name: truth.simulate(seed=seed)[[*study.factors, *study.responses]]})

    file = str(data.file(f"{study.name}.csv"))
    fit = model.fit(read_for(model, file, Reading()))
    beside = fit.params[["parameter", "term", "estimate", "lower", "upper"]].copy()
    beside.insert(2, "true", truth.params["estimate"])
    print(f"\n{table_as_text(beside)}\n", *fit.problems(), sep="\n")
    formulas = [part for text in study.modelling.formula or () for part in ("--formula", text)]
    command = ["sdtjax", "fit", file, "--model", study.modelling.model, *formulas]
    print(f"To fit it yourself: {shlex.join(command)}", flush=True)
    folder = estimating.folder_for_fit(Output(out=place / study.name))
    assert folder is not None
    estimating.write_fit(fit, file, folder)
    print()
    return estimating.status_of(fit)
