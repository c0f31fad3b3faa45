import threading

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdtjax as sdt
from sdtjax.engine.studies import replication

MODEL = sdt.Model(sdt.lineup.Sequential(), "mu ~ 0 + delay")
WITNESSES = sdt.design(250, target_present=[0, 1], size=6, delay=["long", "short"])
RANGES = {"mu": (1, 2), "sigma": (0.7, 1.2), "criteria": ([0.8, 1.4], [1.2, 2.0])}
NULL = {"mu": 1.5, "sigma": 1, "criteria": [1, 1.7]}


@pytest.fixture(scope="module")
def study():
    return sdt.recover(MODEL, WITNESSES, RANGES, replications=2000)


def test_intervals_cover(study):
    assert study.converged >= 0.995
    assert study.summary()["coverage"].between(0.93, 0.97).all()
    assert len(study.table) == 2000 * 5
    assert stats.kstest(study.true[:, 0], stats.uniform(1, 1).cdf).pvalue > 0.01
    assert len(study.plot()) == 5
    assert len(study.plot_tradeoffs().get_xticklabels()) == 5
    plt.close("all")


def test_a_data_set_depends_on_its_seed_and_index_alone(study):
    fewer = sdt.recover(MODEL, WITNESSES, RANGES, replications=100, chunk=25)
    pd.testing.assert_frame_equal(fewer.table, study.table[:500])
    other = sdt.recover(MODEL, WITNESSES, RANGES, replications=100, seed=1)
    assert not np.isin(other.found.estimate, fewer.found.estimate).any()


def test_a_killed_study_resumes_where_it_stopped(study, tmp_path, monkeypatch):
    calls, spread = [], replication.spread_stages

    def dying(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return spread(*arguments)

    monkeypatch.setattr(replication, "spread_stages", dying)
    options = {"replications": 100, "chunk": 25, "folder": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        sdt.recover(MODEL, WITNESSES, RANGES, **options)
    resumed = sdt.recover(MODEL, WITNESSES, RANGES, **options)
    assert len(calls) == 5
    pd.testing.assert_frame_equal(resumed.table, study.table[:500])
    sdt.recover(MODEL, WITNESSES, RANGES, seed=1, **options)
    assert len(calls) == 9


def test_a_cluster_survives_the_death_of_a_worker(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    # The workers get another number of devices, which must change nothing either.
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "3")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        executor, killed = client.get_executor(), threading.Event()
        victim = next(iter(cluster.workers.values())).process.process
        submit = executor.submit

        def kill(_):
            if not killed.is_set():
                killed.set()
                victim._process.kill()

        def watched(task):
            future = submit(task)
            future.add_done_callback(kill)
            return future

        monkeypatch.setattr(executor, "submit", watched)
        found = sdt.recover(
            MODEL, WITNESSES, RANGES, replications=2000, chunk=100, executor=executor
        )
    assert killed.is_set()
    pd.testing.assert_frame_equal(found.table, study.table)


def test_truth_comes_from_a_grid_a_fit_or_the_priors(gaussian, scores):
    model = sdt.Model(gaussian)
    grid = pd.DataFrame({"mean": [0, 5], "sd": [1, 2]})
    assert sdt.recover(model, scores, grid, replications=3).true.tolist() == [
        [0, 1],
        [5, 2],
        [0, 1],
    ]
    fit = model.fit(scores, by="subject")
    np.testing.assert_allclose(
        sdt.recover(model, scores, fit, replications=6).true, fit.found.estimate
    )
    drawn = sdt.recover(model, scores, replications=500)
    assert stats.kstest(drawn.true[:, 0], stats.norm(0, 3).cdf).pvalue > 0.01


def test_a_parameter_that_the_design_frees_has_its_true_value():
    design = sdt.design(200, stimulus=[0, 1], rt=1)
    model = sdt.Model(sdt.diffusion.Interrogation())
    found = sdt.recover(model, design, {"v": 1, "bias": 0.2}, replications=200)
    assert found.true[0].tolist() == [1, 0.2]
    assert found.summary()["bias"].abs().max() < 0.03


def test_fits_that_fail_are_counted(gaussian):
    failed = sdt.recover(
        sdt.Model(gaussian), sdt.design(2, arm=1), {"mean": 0, "sd": 1}, replications=10
    )
    assert failed.summary()["not_converged"].tolist() == [10, 10]
    assert "10 fits did not converge" in repr(failed)


@pytest.mark.parametrize(
    "test", ["mu", ("mu", "long", "short"), sdt.lineup.PartialAUCTest("delay")]
)
def test_with_no_effect_five_percent_are_rejected(test):
    curve = sdt.power(MODEL, WITNESSES, NULL, test, sizes=[1000], replications=2000)
    assert curve.table["power"][0] == pytest.approx(0.05, abs=0.015)
    assert curve.needed() is None


def test_power_is_that_of_the_normal_test(gaussian):
    model, design = sdt.Model(gaussian, "mean ~ 0 + arm", sd=1), sdt.design(arm=["a", "b"])
    curve = sdt.power(model, design, {"mean": [0, 0.5]}, ("mean", "a", "b"), [100, 128], 2000)
    expected = stats.norm.sf(1.96 - 0.25 * np.sqrt([100, 128]))
    np.testing.assert_allclose(curve.table["power"], expected, atol=0.03)
    assert curve.needed() == pytest.approx((2.8016 / 0.25) ** 2, rel=0.08)
    assert curve.plot().get_ylabel() == "Power"
    plt.close("all")


def test_models_are_recovered():
    models = {"one": MODEL.update("mu ~ 1"), "two": MODEL}
    truth = {"one": NULL, "two": NULL | {"mu": [1, 2]}}
    found = sdt.recover_models(models, WITNESSES, truth, criterion="aic", replications=1000)
    expected = [[stats.chi2.cdf(2, 1), stats.chi2.sf(2, 1)], [0, 1]]
    np.testing.assert_allclose(found.confusion, expected, atol=0.035)
    assert found.plot().get_ylabel() == "true model"
    plt.close("all")


def test_goodness_of_fit_agrees_with_scipy_and_its_own_bootstrap():
    lineups = MODEL.simulate(WITNESSES, NULL)
    fit = MODEL.fit(lineups)
    row = fit.goodness_of_fit(bootstrap=1000).iloc[0]
    keys = ["delay", "target_present", "response", "rating"]
    observed, expected = (
        lineups.groupby(keys, dropna=False).size(),
        fit.expected().groupby(keys, dropna=False)["count"].sum(),
    )
    assert row.chi2 == pytest.approx(stats.chisquare(observed, expected).statistic)
    assert row.g2 == pytest.approx(stats.power_divergence(observed, expected, lambda_=0).statistic)
    assert row.df == 2 * (4 + 2) - 5
    assert row.p_g2_bootstrap == pytest.approx(row.p_g2, abs=0.05)
