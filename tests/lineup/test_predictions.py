"""The analyses, on what a model predicts."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from sdtjax import InputError, Model, lineup
from sdtjax.lineup import Independent, Sequential
from tests.lineup import measures
from tests.lineup.witnesses import CRITERIA, lineups

DATA = lineups("sequential")
ANALYSES = measures.ANALYSES | {lineup.filler_siphoning: "siphoned"}


@pytest.fixture(scope="module")
def fit():
    return Model(Sequential()).fit(DATA)


@pytest.fixture(scope="module")
def paper():
    """The equal-variance witness of Wilson and colleagues' simulations."""
    return Model(Sequential()).at(DATA, {"mu": 1.74, "sigma": 1, "criteria": [0.93, 1.4, 2.0]})


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_fit_predicts_each_analysis_of_its_data(fit, analysis):
    name = ANALYSES[analysis]
    options = {"limit": 0.05} if analysis is lineup.partial_auc else {}
    model, data = (analysis(each, "position", **options) for each in (fit, DATA))
    own, observed = (x.table[f"{name}_upper"] - x.table[f"{name}_lower"] for x in (model, data))
    assert (abs(model.table[name] - data.table[name]) <= observed).all()
    assert 0 < own.mean() < observed.mean()
    assert model.plot().get_ylabel()
    plt.close()


def test_a_posterior_is_analysed_like_a_fit(fit):
    posterior = fit.model.approximate(DATA)
    for analysis in (lineup.roc, lineup.discriminability):
        first, second = (analysis(each).table.select_dtypes(float) for each in (fit, posterior))
        assert_allclose(first, second, atol=0.01)


def test_given_values_have_no_intervals_and_the_papers_constant_ratio(paper):
    table = lineup.diagnosticity(paper, "position").table
    assert_allclose(table["ratio"], norm.sf(0.93 - 1.74) / norm.sf(0.93))
    assert_allclose(table.loc[5, ["hit_rate", "false_id_rate"]].tolist(), [0.30, 0.07], atol=0.005)
    assert table["ratio_lower"].isna().all()


def test_only_the_sequential_binary_roc_bends_back(paper):
    table = lineup.binary_roc(paper).table
    criterion = table["threshold"].to_numpy()
    reached = np.mean(norm.cdf(criterion) ** np.arange(6)[:, None], axis=0)
    assert_allclose(table["hit_rate"], reached * norm.sf(criterion - 1.74))
    assert_allclose(table.iloc[-1][["hit_rate", "false_id_rate"]], 1 / 6, atol=1e-4)
    simultaneous = Model(Independent()).at(DATA, paper.params)
    assert (
        lineup.binary_roc(simultaneous, thresholds=[-1, 1, 2])
        .table["hit_rate"]
        .is_monotonic_increasing
    )


def test_each_stopping_criterion_has_its_own_roc(paper):
    table = lineup.stopping_rocs(paper, [-0.25, 1.75]).table
    stop, rated = np.array([(-0.25, 2), (-0.25, 1.4), (-0.25, -0.25), (1.75, 2), (1.75, 1.75)]).T
    reached = np.mean(norm.cdf(stop) ** np.arange(6)[:, None], axis=0)
    assert_allclose(table["hit_rate"], reached * norm.sf(rated - 1.74))


@pytest.mark.parametrize(("by", "curves"), [(None, 1), ("position", 6)])
def test_the_fit_plot_draws_the_model_through_the_data(fit, by, curves):
    roc, *responses = fit.plot(by=by)
    drawn = [line.get_xydata() for line in roc.lines if len(line.get_xdata()) == len(CRITERIA) + 1]
    assert_allclose(drawn[:curves], drawn[curves:], atol=0.03)
    assert [ax.get_title() for ax in responses] == ["Target present", "Target absent"]
    plt.close()


def test_an_analysis_repeats_a_fits_warning():
    few = pd.DataFrame({"target_present": [1, 0], "response": ["suspect", "reject"], "size": 1})
    assert "NOT CONVERGED" in repr(lineup.roc(Model(lineup.Ratings()).fit(few)))


def test_a_lineup_model_has_no_times(fit):
    with pytest.raises(InputError, match="time of each ID"):
        lineup.rac(fit)
