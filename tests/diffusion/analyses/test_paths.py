import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt
from sdtjax.diffusion import Marker, TwoStage, Wiener, marker_logpdf, plot_paths, sample_paths
from sdtjax.errors import InputError
from tests.agreement import log_time_rule

DESIGN = pd.DataFrame({"stimulus": [0, 1]})
FIRST = {"v": 0.8, "a": 1.4, "w": 0.4, "t0": 0.0, "sv": 0.5, "lapse": 0}
SECOND = {"tau": 0.5, "criteria": [0.2, 0.9, 1.5]}
MARKED = {"tj": 0.0, "markers": [-0.2, 0.4, 1.0, 1.6], "rates": [1.0, 2.0]}


def ends(paths, stage):
    return paths[paths["stage"] == stage].groupby("path").last()


def test_paths_decide_and_go_on_as_the_model_says():
    scenario = sdt.Model(TwoStage()).at(DESIGN, FIRST | SECOND)
    paths = sample_paths(scenario, {"stimulus": 0}, paths=500)
    chosen, rated, expected = ends(paths, 1), ends(paths, 2), scenario.predict().iloc[0]
    assert np.array_equal(chosen["evidence"], 1.4 * chosen["choice"])
    assert chosen["choice"].mean() == pytest.approx(expected["p_upper"], abs=0.05)
    assert chosen["time"].mean() == pytest.approx(expected["mean_rt"], rel=0.12)
    np.testing.assert_allclose(rated["time"] - chosen["time"], 0.5, atol=2e-3)
    rating = np.digitize((rated["evidence"] - 0.7) * (2 * rated["choice"] - 1), SECOND["criteria"])
    shares = expected.filter(like="p_rating").to_numpy(float)
    np.testing.assert_allclose(np.bincount(rating) / 500, shares, atol=0.06)


def test_markers_stop_paths_at_their_rates():
    scenario = sdt.Model(Marker()).at(DESIGN, FIRST | MARKED)
    rated = ends(sample_paths(scenario, {"stimulus": 1}, paths=500), 2)
    toward = ((rated["evidence"] - 0.7) * (2 * rated["choice"] - 1)).to_numpy()
    gaps = np.abs(toward[:, None] - MARKED["markers"])
    t, weights = (each.ravel() for each in log_time_rule([1e-4, 0.1, 30], 20))
    rating, choice, rt, s = np.ix_(range(4), [0, 1], t, t)
    params = {name: x for name, x in (FIRST | MARKED).items() if name != "lapse"}
    exact = np.exp(marker_logpdf(rt, choice, rating, s, **params)).sum(axis=1) @ weights @ weights
    assert gaps.min(axis=1).max() < 0.15
    shares = np.bincount(gaps.argmin(axis=1)) / 500
    np.testing.assert_allclose(shares, exact, atol=0.06)


@pytest.mark.parametrize(
    ("family", "more", "legend"),
    [
        (Wiener(), {}, ["choice"]),
        (TwoStage(), SECOND, ["choice", "rating", "criteria"]),
        (TwoStage(), SECOND | {"lam": 0.5}, ["choice", "rating"]),
        (Marker(), MARKED, ["choice", "rating", "markers"]),
    ],
)
def test_the_plot_shows_what_the_family_has(family, more, legend):
    ax = plot_paths(sdt.Model(family).at(DESIGN, FIRST | more))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == legend


def test_a_condition_that_is_not_there():
    with pytest.raises(InputError, match="No such row has stimulus = 2"):
        sample_paths(sdt.Model(Wiener()).at(DESIGN, FIRST), {"stimulus": 2})
