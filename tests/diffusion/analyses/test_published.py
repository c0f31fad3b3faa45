"""Fits of real data against what their authors report."""

import pytest

import sdtjax as sdt


def test_the_line_fit_of_hellmann_et_al_is_reached(line):
    family = sdt.diffusion.TwoStage(timing="observed", origin="start")
    formulas = "v ~ 0 + C(difficulty)", "a ~ 0 + instruction", "sw ~ 1"
    fit = sdt.Model(family, *formulas, tj=-0.2925, lapse=0).fit(line[line["subject"] == 1])
    stats = fit.stats.iloc[0]
    assert (stats["n"], stats["converged"]) == (5917, True)
    assert -7901.72 <= stats["loglik"] < -7900


def test_ratcliff_and_rouders_drift_follows_brightness_and_not_the_label(data):
    file = data / "ratcliff1998_brightness.csv"
    trials = sdt.diffusion.read(file, choice="response", upper="light", subject="id")
    trials = trials.assign(brightness=trials["strength"] / 32 - 0.5)
    model = sdt.Model(sdt.diffusion.Wiener(), "v ~ brightness + source", "a ~ 0 + instruction")
    fit = model.fit(trials, by="subject")
    drift = fit.params.query("parameter == 'v'").set_index("term")["estimate"]
    assert fit.stats["converged"].all()
    assert drift["brightness"].min() > 7
    assert drift["source[light]"].tolist() == pytest.approx([0, 0, 0], abs=0.3)
