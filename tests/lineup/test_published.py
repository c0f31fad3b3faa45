"""Fits to public data, against values that were obtained independently."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sdtjax import Model, datasets, lineup, tables
from sdtjax.lineup import Ensemble, Independent, Mixed, Ratings, Sequential

BINS = [0, 20, 40, 60, 80, 100]


def assert_fit(fit, estimates, loglik, digits=4):
    assert fit.converged
    assert_allclose(fit.params["estimate"][: len(estimates)], estimates, atol=10**-digits)
    assert fit.stats["loglik"][0] == pytest.approx(loglik, abs=1e-3)


@pytest.fixture(scope="module")
def wilson(data):
    return lineup.score(datasets.load("wilson2019_exp1"), bins=BINS)


def test_wilsons_first_ids(wilson):
    assert_fit(Model(Sequential()).fit(wilson), [1.5591, 0.7330], -17298.941)


def test_wilsons_first_face_has_a_lower_mu(wilson):
    fit = Model(Sequential(), "mu ~ 0 + C(face > 1)").fit(wilson)
    assert_fit(fit, [1.486, 1.585], -17295.858, digits=3)


def test_wilsons_counts_without_positions(wilson):
    fit = Model(Sequential()).fit(wilson.drop(columns=["position", "picked"]))
    assert_fit(fit, [1.5249, 0.7802], -12052.777)
    assert fit.goodness_of_fit().loc[0, ["chi2", "df"]].tolist() == pytest.approx(
        [16.9, 8], abs=0.05
    )


def test_wilsons_second_experiment(data):
    lineups = lineup.score(datasets.load("wilson2019_exp2"), bins=BINS)
    rates = lineup.diagnosticity(lineups, "procedure", draws=0).table
    assert_allclose(
        rates[["hit_rate", "false_id_rate"]], [[0.548, 0.110], [0.863, 0.255]], atol=5e-4
    )


@pytest.mark.parametrize(
    ("family", "estimates", "loglik", "digits"),
    [(Independent(), [1.9698, 0.7513], -1112.575, 4), (Ensemble(), [2.054, 0.631], -1112.243, 3)],
)
def test_seale_carlisles_simultaneous_lineups(data, family, estimates, loglik, digits):
    lineups = lineup.read(datasets.load("sealecarlisle2019_simultaneous"), [0, 60, 80, 100])
    assert len(tables.usable(lineups)) == 890
    assert_fit(Model(family).fit(lineups), estimates, loglik, digits)


def test_horrys_simultaneous_and_sequential_lineups_in_one_fit(data):
    lineups = lineup.read(
        data / "horry2021_lineups.xlsx",
        [0, 49, 69, 89, 100],
        target_present="TargPresence",
        response=["SusID", "FillerID", "NonID"],
        size=6,
    )
    lineups["position"] = lineups["SusPos"].map({0: 2, 1: 5})
    rules = Mixed("LineupType", {0: Independent(), 1: Sequential(), 2: Sequential()})
    fit = Model(rules, "mu ~ 0 + C(LineupType)", "criteria ~ 0 + C(LineupType)").fit(lineups)
    assert fit.converged
    assert fit.goodness_of_fit()["p_g2"][0] > 0.05
    tests = lineup.discriminability(fit).tests
    assert len(tests) == 3
    assert (tests["p"] > 0.05).all()


def test_459_recognition_rocs_in_one_call(data):
    wide = pd.read_csv(data / "roc6_recognition.csv")
    long = wide.melt(["exp", "id"], var_name="cell", value_name="count")
    long[["target_present", "confidence", "response"]] = long.cell.str.extract(r"(\w+)_(\d)(\w+)")
    fit = Model(Ratings()).fit(lineup.read(long, size=1, subject="id"), by="subject")
    g2 = fit.goodness_of_fit()["g2"]
    assert g2.count() == 459
    assert 1800 < g2.sum() <= 1821
