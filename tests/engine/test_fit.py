from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdtjax as sdt


@pytest.fixture(scope="module")
def regression(gaussian, scores):
    return sdt.Model(gaussian, "mean ~ arm + x").fit(scores)


def least_squares(table):
    matrix = np.c_[np.ones(len(table)), table["arm"] == "b", table["x"]]
    slopes, squares = np.linalg.lstsq(matrix, table["y"])[:2]
    variance = squares[0] / len(table)
    return matrix, slopes, variance, variance * np.linalg.inv(matrix.T @ matrix)


def test_estimates_and_errors_are_those_of_least_squares(regression, scores):
    matrix, slopes, variance, covariance = least_squares(scores)
    errors = [*np.sqrt(np.diag(covariance)), np.sqrt(variance / 2 / len(scores))]
    assert regression.params["term"].tolist() == ["Intercept", "arm[b]", "x", "Intercept"]
    np.testing.assert_allclose(regression.params["estimate"], [*slopes, variance**0.5], rtol=1e-4)
    np.testing.assert_allclose(regression.params["se"], errors, rtol=1e-3)
    pointwise = stats.norm.logpdf(scores["y"], matrix @ slopes, variance**0.5)
    np.testing.assert_allclose(regression.log_prob(), pointwise, atol=1e-4)
    row = regression.stats.iloc[0]
    assert (row.k, row.n, row.converged) == (4, 240, True)
    assert row.bic == pytest.approx(4 * np.log(240) - 2 * pointwise.sum())


def test_derive_follows_the_covariance(regression, scores):
    _, slopes, _, covariance = least_squares(scores)
    at = np.array([1, 1, 400])
    found = regression.derive(lambda p: {"at": p["mean"] @ at, "arm": p["mean", "b"]})
    np.testing.assert_allclose(found["estimate"], [at @ slopes, slopes[1]], rtol=1e-4)
    assert found["se"][0] == pytest.approx(np.sqrt(at @ covariance @ at), rel=1e-3)


def test_new_rows_keep_their_order_and_gaps_are_marked(regression, scores):
    new = scores.iloc[[200, 3, 30]].assign(x=[100, np.nan, 300])
    slopes = least_squares(scores)[1]
    expected = [slopes @ [1, arm == "b", x] for arm, x in new[["arm", "x"]].to_numpy()[[0, 2]]]
    np.testing.assert_allclose(regression.predict(new)["mean"], expected, rtol=1e-4)
    assert regression.log_prob(new).isna().tolist() == [False, True, False]


def test_a_parameter_that_the_data_cannot_tell_has_no_error(gaussian, scores):
    fit = sdt.Model(gaussian, "mean ~ x + twice").fit(scores.assign(twice=2 * scores["x"]))
    assert fit.params["status"].tolist() == ["ok", "unidentified", "unidentified", "ok"]
    assert fit.params["se"].isna().tolist() == [False, True, True, False]
    assert fit.stats["k"][0] == 3
    derived = fit.derive(lambda p: [p["mean", "x"], p["mean", "x"] + 2 * p["mean", "twice"]])
    assert derived["se"].isna().tolist() == [True, False]


def test_groups_that_cannot_be_fitted_leave_the_others_unharmed(gaussian, scores):
    bad = pd.DataFrame({"subject": [7, *[8] * 9, *[9] * 9], "y": [1, *[2] * 9, *[np.inf] * 9]})
    model, table = sdt.Model(gaussian), pd.concat([bad, scores], ignore_index=True)
    fit = model.fit(table, by="subject")
    assert fit.stats["converged"].tolist() == [True] * 6 + [False] * 3
    means = fit.params.query("parameter == 'mean'")
    np.testing.assert_allclose(means["estimate"][:6], scores.groupby("subject").y.mean(), rtol=1e-4)
    assert means["se"][6:].isna().all()
    assert "NOT CONVERGED for subject 7" in repr(fit)
    assert 9 not in fit.simulate()["subject"].tolist()
    with ThreadPoolExecutor(2) as executor:
        again = model.fit(table, by="subject", executor=executor)
    pd.testing.assert_frame_equal(again.params, fit.params)


def test_compare_tests_nested_fits_and_refuses_other_rows(gaussian, regression, scores):
    simple = sdt.Model(gaussian).fit(scores)
    comparison = sdt.compare(simple=simple, full=regression)
    chi2 = len(scores) * np.log(scores["y"].var(ddof=0) / least_squares(scores)[2])
    assert comparison["model"].tolist() == ["full", "simple"]
    test = comparison.tests.iloc[0]
    assert (test.simple, test.df, test.chi2) == ("simple", 2, pytest.approx(chi2))
    assert comparison["aic_weight"][0] == pytest.approx(1 / (1 + np.exp(2 - chi2 / 2)))
    by_subject = sdt.Model(gaussian).fit(scores, by="subject")
    assert sdt.compare(one=regression, other=by_subject).tests.empty
    with pytest.raises(sdt.InputError, match="different rows"):
        sdt.compare(full=regression, fewer=sdt.Model(gaussian).fit(scores[1:]))
    with pytest.raises(sdt.InputError, match="different outcomes"):
        sdt.compare(full=regression, other=sdt.Model(gaussian).fit(scores.assign(y=-scores.y)))


def test_simulations_repeat_under_their_seed(regression):
    first, again, other = (regression.simulate(seed=seed)["y"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_fit_serves_as_values(regression, scores):
    scenario = regression.model.at(scores, regression)
    np.testing.assert_allclose(scenario.log_prob(), regression.log_prob())


def test_columns_named_like_ours_keep_their_meaning(gaussian):
    design = sdt.design(3, count=[10, 20], draw="left")
    scenario = sdt.Model(gaussian, "mean ~ 0 + count").at(design, {"mean": 0.1, "sd": 1})
    assert scenario.predict()["mean"].tolist() == pytest.approx([1, 2])
    assert scenario.simulate()[["count", "draw"]].equals(design)


def test_a_fit_is_not_applied_under_another_scaling(gaussian, scores):
    fit = sdt.Model(gaussian, "mean ~ arm + center(x)").fit(scores)
    moved = scores.assign(x=scores["x"] + 1000)
    gain = fit.predict(moved)["mean"] - fit.predict(scores)["mean"]
    np.testing.assert_allclose(gain, 1000 * fit.params["estimate"][2])
    with pytest.raises(sdt.InputError, match="scale this design differently"):
        fit.model.simulate(moved, fit)


def test_few_groups_and_many_get_the_same_estimates(gaussian):
    """A few are searched in NumPy, and many in compiled code."""
    table = sdt.design(10, subjects=60).assign(y=np.random.default_rng(0).normal(3, 2, 600))
    model = sdt.Model(gaussian)
    many, few = (model.fit(own, by="subject").params for own in (table, table[:30]))
    pd.testing.assert_frame_equal(many[:6], few, rtol=1e-6)
    np.testing.assert_allclose(many["estimate"][::2], table.groupby("subject").y.mean(), rtol=1e-4)


def test_another_length_or_another_model_of_the_same_form_compiles_nothing(gaussian, scores):
    traced = []

    @dataclass(frozen=True)
    class Watched(type(gaussian)):
        def log_prob(self, params, given, response):
            traced.append(response.shape)
            return super().log_prob(params, given, response)

    for table, sd in ((scores, 1.0), (scores[:200], 2.0)):
        model = sdt.Model(Watched(), "mean ~ arm", sd=sd)
        model.fit(table).log_prob()
        model.sample(table, draws=25, warmup=50)
        assert traced == [(256,)] * 4
