import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt
from sdtjax.errors import InputError

diffusion = sdt.diffusion


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def made_up(seed, subjects=40, each=60):
    rng, n = np.random.default_rng(seed), subjects * each
    choice, stimulus = rng.random((2, n)) < 0.8
    columns = {"subject": np.repeat(np.arange(subjects), each), "point": np.arange(n) % 2}
    columns |= {"rt": 0.3 + rng.gamma(2, 0.2, n), "choice": 1 * choice, "stimulus": 1 * stimulus}
    columns |= {"confidence": rng.integers(1, 5, n), "confidence_rt": rng.gamma(3, 0.2, n)}
    return diffusion.read(pd.DataFrame(columns))


@pytest.fixture(scope="module")
def observed():
    return made_up(0)


@pytest.fixture(scope="module")
def predicted():
    return pd.concat([made_up(1 + draw).assign(draw=draw) for draw in range(5)])


def marks(ax):
    return [line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"]


def test_forty_subjects_stay_legible(observed, predicted):
    axes = diffusion.plot_fit(observed, predicted, by=["subject", "point"])
    assert len(axes) == 6
    for ax in axes:
        assert ax.get_xlabel() and ax.get_ylabel() and ax.collections
        assert len(ax.get_legend().get_texts()) <= 5
    assert "pooled over subject" in axes[0].get_title()


def test_panels_follow_what_the_model_predicts(observed, predicted):
    times_only = predicted.drop(columns=["confidence", "rating", "confidence_rt"])
    assert len(diffusion.plot_fit(observed, times_only)) == 3
    with pytest.raises(InputError, match='needs "rating"'):
        diffusion.plot_ratings(observed, times_only)


def test_the_callers_axes_are_used(observed, predicted):
    ax = plt.subplot()
    assert diffusion.plot_fit(observed, predicted, ax) == [ax]


def test_time_densities_hold_each_outcomes_share(observed):
    ax = diffusion.plot_times(observed, outcome="choice")
    lower, upper = (np.trapezoid(line.get_ydata(), line.get_xdata()) for line in ax.lines[:2])
    assert [lower, upper] == pytest.approx([-0.2, 0.8], abs=0.03)


def test_quantile_marks_are_the_datas_quantiles(observed, predicted):
    points = np.concatenate(marks(diffusion.plot_quantiles(observed, predicted)))
    right = observed["correct"] == 1
    for quantile in observed["rt"][right].quantile([0.1, 0.5, 0.9]):
        assert np.isclose(points, [right.mean(), quantile]).all(axis=1).any()


def test_an_unused_rating_is_drawn_as_zero(observed, predicted):
    ax = diffusion.plot_ratings(observed, predicted[predicted["rating"] != 1])
    wrong = observed["rating"][observed["correct"] == 0]
    assert marks(ax)[0][:, 1] == pytest.approx(wrong.value_counts(normalize=True).sort_index())
    assert ax.lines[1].get_ydata()[1] == 0


def test_slow_subjects_do_not_pass_for_slow_trials(observed):
    slow = observed["subject"] < 20
    trials = observed.drop(columns="rating").assign(
        rt=observed["rt"] + 5 * slow, confidence=1 + slow
    )
    for line in diffusion.plot_confidence_by_time(trials).lines:
        assert line.get_ydata() == pytest.approx(1.5, abs=0.1)


def test_missed_trials_are_owned_up_to(observed):
    trials = diffusion.read(observed, deadline=1.0)
    assert f"missed {(observed['rt'] > 1).mean():.0%}" in diffusion.plot_times(trials).get_title()


def test_a_handful_of_trials_still_plots():
    few = made_up(0, subjects=1, each=4)
    diffusion.plot_fit(few, few)[0].figure.canvas.draw()
    diffusion.plot_quantiles(few, few)


def test_each_subject_has_a_mark(observed, predicted):
    (points,) = marks(diffusion.plot_subjects(observed, predicted, measure="rt"))
    assert points[:, 0] == pytest.approx(observed.groupby("subject")["rt"].median())
