import json
import shlex
from types import SimpleNamespace

import pytest

import sdtjax as sdt
from sdtjax.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, lineups, trials):
    """Run a command in a folder that has lineups.csv and trials.csv."""
    monkeypatch.chdir(tmp_path)
    lineups.to_csv("lineups.csv", index=False)
    trials.to_csv("trials.csv", index=False)

    def run(command):
        status = main(shlex.split(command))
        out, err = capsys.readouterr()
        tables = json.loads(out, parse_constant=pytest.fail) if out.startswith("{") else None
        return SimpleNamespace(status=status, out=out, err=err, json=tables)

    return run


@pytest.fixture(scope="session")
def lineups():
    design = sdt.design(200, group=["a", "b"], target_present=[1, 0], size=6)
    truth = {"mu": 1.8, "sigma": 0.9, "criteria": [1.2, 1.7, 2.2]}
    table = sdt.Model(sdt.lineup.Sequential()).simulate(design, truth)
    return table[["group", "target_present", "size", "response", "confidence"]]


@pytest.fixture(scope="session")
def trials():
    design = sdt.design(100, subjects=2, stimulus=[0, 1])
    table = sdt.Model(sdt.diffusion.Wiener()).simulate(design, {"v": 1.0, "a": 1.5, "t0": 0.3})
    return table[["subject", "stimulus", "choice", "rt"]].round(3)
