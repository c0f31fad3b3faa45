import os
import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import sdtjax as sdt


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def estimates(result):
    return [row["estimate"] for row in result.json["params"]]


def test_json_holds_the_tables_that_python_gives(run, lineups):
    result = run("fit lineups.csv --model sequential --by group --json")
    fit = sdt.Model(sdt.lineup.Sequential()).fit(lineups, by="group")
    assert (result.status, list(result.json)) == (0, ["params", "stats"])
    pd.testing.assert_frame_equal(pd.DataFrame(result.json["params"]), fit.params)
    assert [row["loglik"] for row in result.json["stats"]] == fit.stats["loglik"].tolist()
    assert "No innocent suspect" in result.err


def test_reading_options_give_a_labs_own_lineups_the_clean_result(run, lineups):
    own = pd.DataFrame(
        {
            "GROUP": lineups["group"],
            "Culprit": lineups["target_present"].map({True: "in", False: "out"}),
            "Pick": lineups["response"].map({"suspect": 1, "filler": 2, "reject": 3}),
            "Sure": (40 - 10 * lineups["confidence"]).fillna(77),
        }
    )
    pd.concat([own, own[:9].assign(GROUP="pilot")]).to_csv("own.csv", sep=";", index=False)
    result = run(
        "fit own.csv -m sequential -c target_present=Culprit -c response=Pick -c confidence=Sure "
        "-c size=6 --present in --responses 1,2,3 --surest lowest --missing confidence=77 "
        "--bins 10,20,30,40 --closed left --by group --only group=a,b --json"
    )
    assert estimates(result) == estimates(run("fit lineups.csv -m sequential --by group --json"))
    assert "Only the 800 of 809 rows" in result.err


def test_trial_options_reach_the_reader_and_the_model(run, trials):
    keys = {0: "z", 1: "m"}
    own = {"Key": trials["choice"].map(keys), "stimulus": trials["stimulus"].map(keys)}
    pd.DataFrame(own | {"rt": (trials["rt"] * 1000).round()}).to_csv("own.csv", index=False)
    result = run(
        "fit own.csv -m wiener -c choice=Key --upper m --unit ms --rt-limits 0.4, "
        "--fix lapse=0.01 --json"
    )
    kept = sdt.diffusion.exclude(trials, rt=(0.4, None))
    fit = sdt.Model(sdt.diffusion.Wiener(), lapse=0.01).fit(kept)
    assert estimates(result) == pytest.approx(fit.params["estimate"].tolist())


def test_a_report_keeps_labels_as_text_and_flags_a_group_that_failed(run, lineups):
    labels = {"a": "=SUM(A1) $x^$", "b": "<script>é</script>{{ 7 * 7 }}"}
    odd = lineups.assign(group=lineups["group"].map(labels))
    pd.concat([odd, odd[:1].assign(group="lone")]).to_csv("odd.csv", index=False)
    result = run("fit odd.csv --model sequential --by group --json --out results")
    assert result.status == 3
    assert [row["converged"] for row in result.json["stats"]] == [True, True, False]
    assert result.json["params"][-1]["se"] is None
    assert "NOT CONVERGED for group lone" in result.err

    page = Page("results/report.html")
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    for text in (*labels.values(), "Of the 3 fits, 2 converged", "(Wilson et al., 2019)"):
        assert text in page.text
    written = pd.read_csv("results/stats.csv")["group"]
    assert written.tolist() == [labels["b"], "'" + labels["a"], "lone"]
    assert set(sdt.load("results/fit.nc").stats["group"]) == {*labels.values(), "lone"}


def test_nothing_is_overwritten_unasked(run):
    for name in ("roc.csv", "notes.txt"):
        Path(name).write_text("mine")
    refused = run("roc lineups.csv --out .")
    assert (refused.status, refused.out, Path("roc.csv").read_text()) == (2, "", "mine")
    assert "--overwrite" in refused.err
    assert run("roc lineups.csv --out . --overwrite").status == 0
    assert (len(pd.read_csv("roc.csv")), Path("notes.txt").read_text()) == (3, "mine")


def test_roc_gives_the_analyses_of_python(run, lineups):
    result = run("roc lineups.csv --by group --draws 200 --seed 3 --json --out results")
    areas = sdt.lineup.partial_auc(lineups, "group", draws=200, seed=3)
    assert [row["pauc"] for row in result.json["pauc"]] == areas.table["pauc"].tolist()
    assert result.json["tests"][0]["D"] == areas.tests["D"][0]
    assert "200 bootstrap samples (seed 3)" in Page("results/report.html").text


def test_roc_goes_on_where_there_is_no_area(run):
    result = run("roc lineups.csv --column designated=yes --draws 0 --json")
    assert (result.status, result.json["pauc"], len(result.json["roc"])) == (0, [], 3)
    assert "--column designated=False" in result.err


def test_sample_takes_priors_and_says_when_it_has_too_few_draws(run):
    result = run(
        'sample lineups.csv -m sequential -f "mu ~ 1 + (1 | group)" --draws 50 --chains 2 '
        '--prior "sigma=TruncatedNormal(2, 0.01, 0, inf)" --warmup 100 --json --out results'
    )
    assert result.status == 3
    assert "Raise --draws." in result.err
    assert estimates(result)[1] == pytest.approx(2, abs=0.05)
    assert pd.read_csv("results/groups.csv")["group"].tolist() == ["a", "b"]
    assert sdt.load("results/posterior.nc").params["estimate"].tolist() == estimates(result)
    assert "2 chains of 50 draws after 100" in Page("results/report.html").text


def test_recover_draws_true_values_from_the_ranges(run):
    result = run(
        "recover -m sequential --trials 2000 --truth mu=1:2.5 --truth criteria=1.2,1.6:1.8,2.2 "
        "--replications 50 --json --out results"
    )
    assert result.json["stats"] == [{"replications": 50, "n": 2000, "converged": 1}]
    assert result.json["summary"][0]["correlation"] > 0.95
    true = pd.read_csv("results/estimates.csv").groupby(["parameter", "term"])["true"]
    assert true.min()["criteria"].tolist() == pytest.approx([1.2, 1.6, 2.2], abs=0.02)
    assert true.max()["criteria"].tolist() == pytest.approx([1.2, 1.8, 2.2], abs=0.02)


def test_recover_takes_its_truth_and_its_size_from_a_pilot(run):
    result = run("recover lineups.csv -m sequential --by group --replications 50 --json")
    assert result.json["stats"][0]["n"] == 400
    assert abs(result.json["summary"][0]["bias"]) < 0.05


def test_the_demo_runs_twice_and_its_commands_repeat_its_fits(run, monkeypatch):
    from sdtjax.cli import demonstration

    result = run("demo")
    assert (result.status, result.err.count("Wrote")) == (0, 2)
    rows = re.findall(r"^ *\w+ +\S+ +([\d.]+) +([\d.]+) +[\d.]+ +[\d.]+$", result.out, re.M)
    assert len(rows) == 17
    assert [float(x) for _, x in rows] == pytest.approx([float(x) for x, _ in rows], 0.2, 0.1)
    for command in re.findall(r"yourself: sdtjax (.*)", result.out):
        saved = sdt.load(Path(shlex.split(command)[1]).with_suffix("") / "fit.nc")
        assert estimates(run(f"{command} --json")) == saved.params["estimate"].tolist()

    monkeypatch.setattr(demonstration, "_STUDIES", demonstration._STUDIES[:1])
    assert run("demo").status == 0
    assert len(list(Path("sdtjax-demo").rglob("fit.png"))) == 3


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sdtjax", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "two-stage" in done.stdout
    assert not re.search(r"\| +(jax|numpy|pandas|rich)$", done.stderr, re.M)


def test_the_compilation_cache_is_the_users_unless_one_is_named(run, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "chosen")
    run("--version")
    assert os.environ["JAX_COMPILATION_CACHE_DIR"] == "chosen"
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    run("--version")
    assert Path(os.environ["JAX_COMPILATION_CACHE_DIR"]) == tmp_path / "compiled"


def test_a_public_table_of_faces_is_scored_by_the_first_id(run, data):
    result = run("fit wilson2019_exp1 --model sequential --bins 0,20,40,60,80,100 --json")
    assert result.json["stats"][0]["loglik"] == pytest.approx(-17298.941, abs=1e-3)
