import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sdtjax as sdt
from sdtjax.errors import InputError

calibration = sdt.diffusion.calibration


def estimates(result):
    return result.table.set_index(["statistic", *result.by])["estimate"]


def rated(confidence, correct):
    return pd.DataFrame({"rt": 1.0, "confidence": confidence, "correct": correct})


@given(seed=st.integers(0, 2**32), continuous=st.booleans())
def test_statistics_follow_their_definitions(seed, continuous):
    rng = np.random.default_rng(seed)
    f = rng.uniform(0.3, 1, 60) if continuous else rng.integers(5, 11, 60) / 10
    c = np.r_[True, False, rng.random(58) < f[2:]]
    got = estimates(calibration(rated(f, c.astype(int))))
    slope = f[c].mean() - f[~c].mean()
    scatter = (c.sum() * f[c].var() + (~c).sum() * f[~c].var()) / 60
    expected = [f.mean() - c.mean(), slope, scatter, slope / scatter**0.5, np.mean((f - c) ** 2)]
    assert got[["bias", "slope", "scatter", "di_prime", "brier"]].tolist() == pytest.approx(
        expected
    )
    # Yates's covariance decomposition ties four of them together.
    yates = got["uncertainty"] * (1 - got["slope"]) ** 2 + got["scatter"] + got["bias"] ** 2
    assert yates == pytest.approx(got["brier"])
    assert continuous or got["within_ratings"] == 0


def test_murphys_parts_on_a_worked_example():
    result = calibration(rated([60] * 4 + [100] * 4, [1, 0, 0, 0, 1, 1, 1, 0]))
    parts = estimates(result)[["uncertainty", "miscalibration", "discrimination"]]
    assert parts.tolist() == pytest.approx([0.25, (0.35**2 + 0.25**2) / 2, 0.25**2])
    assert result.curve[["probability", "estimate"]].to_numpy() == pytest.approx(
        np.array([[0.6, 0.25], [1, 0.75]])
    )


def test_a_subject_without_errors_has_no_slope_and_spoils_no_average():
    trials = rated([60, 90, 70, 80], [0, 1, 1, 1]).assign(subject=[1, 1, 2, 2])
    row = calibration(trials).table.set_index("statistic").loc["slope"]
    assert (row["estimate"], row["subjects"]) == (pytest.approx(0.3), 1)


def test_a_likert_scale_needs_its_meaning():
    trials = rated([1, 2, 3, 4, 5, 6], [0, 1, 0, 1, 1, 1])
    with pytest.raises(InputError, match=r"scale=\{1: 0.5, 6: 1.0\}"):
        calibration(trials)
    assert estimates(calibration(trials, scale={1: 0.5, 6: 1}))["confidence"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("scale", "message"),
    [({2: 0.5, 6: 1}, "covers only"), ({1: 50, 6: 100}, "0 to 1"), ((1, 6), "maps two or more")],
)
def test_bad_scales(scale, message):
    with pytest.raises(InputError, match=message):
        calibration(rated([1, 3, 6], [0, 1, 1]), scale=scale)


def test_choices_without_a_stimulus_are_refused():
    with pytest.raises(InputError, match="stimulus="):
        calibration(pd.DataFrame({"rt": 1.0, "choice": [0, 1], "confidence": [60, 90]}))


def test_slope_and_scatter_rise_with_tau(two_stage):
    runs = [estimates(calibration(two_stage(taus=(tau, tau)))) for tau in (0.05, 0.2, 0.8)]
    for name in ("slope", "scatter"):
        assert np.all(np.diff([run[name] for run in runs]) > 0)


def test_line_data(line):
    got = estimates(calibration(line, "instruction"))
    assert got["accuracy"].tolist() == pytest.approx([0.8605, 0.7853], abs=1e-4)
    assert got["slope"].tolist() == pytest.approx([0.126, 0.189], abs=5e-4)
    assert got["scatter"].tolist() == pytest.approx([0.0163, 0.0218], abs=5e-5)
    assert got["brier"].tolist() == pytest.approx([0.1135, 0.1418], abs=1e-4)


def test_plot_keeps_labels_as_text(two_stage):
    trials = two_stage().assign(pay=lambda t: np.where(t["ease"] > 2, r"$\frac$", "_none"))
    ax = calibration(trials, "pay").plot()
    ax.figure.canvas.draw()
    assert len(ax.get_legend().get_texts()) == 2
