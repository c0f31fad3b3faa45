"""What users call, by name. Each is a function of which of two data sets to use."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import sdtjax as sdt
from benchmarks.cases import RANGES, case
from sdtjax import catalog, diffusion, lineup

Calls = dict[str, Callable[[int], Any]]

SUBJECTS, REPLICATIONS = 8, 64
SAMPLING = {"chains": 2, "draws": 200, "warmup": 200}


def of_family(name: str, scale: float, folder: Path) -> Calls:
    """In order, since later calls use what earlier ones made. A name in brackets is not shown."""
    model, design, ranges = own = case(name, scale)
    field, groups = getattr(sdt, RANGES[name][0]), case(name, scale, SUBJECTS).design
    tables, fits, studies = {}, {}, {}
    options = ["--model", catalog.find(name).class_name]
    if name == "Mixed":
        options += ["--procedure", "procedure"]
        options += [f"--rule={label}={rule}" for label, rule in model.family.rules]
    calls: Calls = {
        "simulate": lambda k: tables.update({k: model.simulate(design, own.truth, k)}),
        "(groups)": lambda k: studies.update({k: model.simulate(groups, own.truth, k)}),
        "(write)": lambda k: tables[k].to_csv(folder / f"{k}.csv", index=False),
        "read": lambda k: field.read(folder / f"{k}.csv"),
        "kernel": lambda k: jax.block_until_ready(_kernel(name, own.truth, tables[k])),
        "fit": lambda k: fits.update({k: model.fit(tables[k])}),
        "fit by": lambda k: model.fit(studies[k], by="subject").params,
        "predict": lambda k: fits[k].predict(),
        "recover": lambda k: sdt.recover(model, design, ranges, replications=REPLICATIONS, seed=k),
        "sample": lambda k: model.sample(tables[k], **SAMPLING).summary(),
        "sdtjax fit": lambda k: _command(folder, "fit", f"{k}.csv", *options),
    }
    if name in ("Interrogation", "Mixed"):  # they have no kernel of their own
        del calls["kernel"]
    return calls


def _kernel(name: str, truth: dict[str, Any], table: pd.DataFrame) -> Any:
    """One value for each row of the table."""
    if "size" in table:
        rule = getattr(lineup, "sequential" if name == "Ratings" else name.lower())
        mu, size = truth["mu"] * table["target_present"].to_numpy(), table["size"][0].item()
        return rule(mu, truth["sigma"], truth["criteria"], size, *[1] * (rule is lineup.sequential))
    kernels = {"Wiener": diffusion.wiener_logpdf, "Marker": diffusion.marker_logpdf}
    roles = [role for role in ("rt", "choice", "rating", "confidence_rt") if role in table]
    kernel = kernels.get(name, diffusion.two_stage_logpdf)
    return kernel(*(table[role].to_numpy() for role in roles), **truth)


def _command(folder: Path, *arguments: str) -> None:
    """A whole process. The first data set starts a compilation cache, which the second finds."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / arguments[0])}
    command = [sys.executable, "-m", "sdtjax", *arguments]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode in (0, 3), run.stderr  # a small data set need not converge


def _each(field: Any, names: str, sources: dict[int, Any], **options: Any) -> Calls:
    def call(name: str, index: int) -> Any:
        return getattr(field, name)(sources[index], **options)

    return {name: partial(call, name) for name in names.split()}


def _of_results(fits: dict[int, Any], folder: Path) -> Calls:
    return {
        "plot": lambda k: fits[k].plot()[0].figure.savefig(folder / "fit.png"),
        "derive": lambda k: fits[k].derive(lambda p: p["criteria"][1] - p["criteria"][0]),
        "save and load": lambda k: (fits[k].save(folder / "fit.nc"), sdt.load(folder / "fit.nc")),
    }


def of_lineups(scale: float, folder: Path) -> Calls:
    """On 1,200 witnesses, times `scale`, who each answer six faces."""
    people = round(1200 * scale)
    rows = pd.DataFrame({"subject": np.arange(people).repeat(6), "face": [*range(1, 7)] * people})
    rows["stimulus"] = rows["face"] == rows["subject"] % 12 + 1
    of_face, model = sdt.Model(diffusion.TwoStage()), sdt.Model(lineup.Sequential())
    truth = {"v": 0.6, "a": 3, "t0": 1, "sv": 0.4, "tau": 2, "criteria": [1.5, 3]}
    faces = {k: of_face.simulate(rows, truth, k) for k in (0, 1)}
    tables = {k: lineup.score(faces[k]) for k in faces}
    fits = {k: model.fit(tables[k]) for k in faces}
    for k, table in tables.items():
        table.to_csv(folder / f"{k}.csv", index=False)
    on_tables = "rates roc partial_auc cac rac diagnosticity posterior_guilt information_gain"
    design = sdt.design(100, target_present=[0, 1], size=6, delay=["long", "short"])
    delayed = {"mu": [1.3, 1.7], "sigma": 1, "criteria": [1, 1.7]}
    power = partial(sdt.power, model.update("mu ~ 0 + delay"), design, delayed, "mu")
    return {
        **_each(lineup, "score binary_roc before_after times_by_position", faces),
        **_each(lineup, "stopping_rocs", faces, thresholds=[0, 1]),
        **_each(lineup, on_tables, tables),
        **_each(lineup, "discriminability filler_siphoning", fits),
        "goodness_of_fit": lambda k: fits[k].goodness_of_fit(),
        **_of_results(fits, folder),
        "Witness": lambda k: lineup.Witness(of_face.at(faces[k], truth), tables[k]).predict(),
        "power": lambda k: power(sizes=[people], seed=k),
        "sdtjax roc": lambda k: _command(folder, "roc", f"{k}.csv"),
        "sdtjax recover": lambda k: _command(folder, "recover", f"{k}.csv", "-m", "sequential"),
        "sdtjax sample": lambda k: _command(folder, "sample", f"{k}.csv", "-m", "sequential"),
    }


def of_trials(scale: float, folder: Path) -> Calls:
    """On 1,000 trials, times `scale`, of each subject."""
    model = sdt.Model(diffusion.TwoStage(), "v ~ 0 + ease", "a ~ 0 + pace")
    design = sdt.design(round(125 * scale), SUBJECTS, stimulus=[0, 1], ease=[1, 2], pace=[*"ab"])
    truth = case("TwoStage").truth | {"v": [0.7], "a": [2, 1.2]}
    tables = {k: model.simulate(design, truth, k) for k in (0, 1)}
    fits = {k: model.fit(tables[k]) for k in tables}
    for k, table in tables.items():
        table.to_csv(folder / f"{k}.csv", index=False)
    prices = {"time": 0.3, "error": 1, "brier": 2}
    return {
        **_each(diffusion, "exclude", tables, rt=(0.2, None), sd=4),
        **_each(diffusion, "hurdles", tables, difficulty="ease", pressure="pace"),
        **_each(diffusion, "calibration changes_of_mind", tables, scale={1: 0, 4: 1}),
        **_each(diffusion, "type2_roc", tables),
        **_each(diffusion, "sample_paths", fits),
        "foil": lambda k: diffusion.foil(fits[k], "peirce").predict(),
        "optimal_observer": lambda k: diffusion.optimal_observer(
            v=fits[k].parameters()["v"], **prices
        ),
        **_of_results(fits, folder),
        "sdtjax fit --out": lambda k: _command(
            folder, "fit", f"{k}.csv", "-m", "two-stage", "--by", "subject", "--out", f"out{k}"
        ),
    }
