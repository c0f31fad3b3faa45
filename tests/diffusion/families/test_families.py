import jax
import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt
from sdtjax.diffusion import DynaViTE, Interrogation, Marker, TwoStage, Wiener

FIRST = {"v": 1.2, "a": 1.5, "t0": 0.3, "w": 0.45}
SECOND = FIRST | {"sv": 1.0, "criteria": [0.3, 1.0, 1.8]}
BY_CHOICE = SECOND | {"criteria": [[0, 1, 2], [0.5, 1.2, 1.5]]}
CASES = {
    "deadline": (sdt.Model(Wiener(), "v_bias ~ 1"), FIRST | {"v_bias": 0.3, "lapse": 0.03}),
    "observed": (
        sdt.Model(TwoStage("observed"), "criteria ~ 0 + C(choice)", "v_ratio ~ 1"),
        BY_CHOICE | {"tj": 0.1, "v_ratio": 0.7, "lapse": 0.02},
    ),
    "dynavite": (
        sdt.Model(DynaViTE("simultaneous"), lapse=0, sigvis=0.5, svis=0.8),
        SECOND | {"tau": 0.4, "weight": 0.6, "lam": 0.5},
    ),
    "marker": (
        sdt.Model(Marker()),
        FIRST
        | {"sv": 1, "tj": 0.2, "markers": [-0.2, 0.4, 1.2, 1.8], "rates": [1, 1], "lapse": 0.02},
    ),
    "interrogation": (
        sdt.Model(Interrogation(), "sv ~ 1"),
        {"v": 1.2, "bias": 0.2, "sv": 1.0, "criteria": [0.4, 1.0]},
    ),
}
EXTRA = {
    "deadline": {"deadline": [1.1, 1.1, 1.1]},
    "observed": {"confidence_rt": [0.2, 0.5, 1.0]},
    "interrogation": {"rt": [0.2, 0.8, 2.0]},
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    model, truth = CASES[request.param]
    design = sdt.design(2000, stimulus=[0, 1], **EXTRA.get(request.param, {"block": [1, 2, 3]}))
    scenario = model.at(design, truth)
    return scenario, scenario.simulate(seed=1)


def test_simulated_trials_give_back_their_values(case):
    scenario, trials = case
    fit = scenario.model.fit(trials)
    assert fit.converged
    z = (fit.params["estimate"] - scenario.params["estimate"]) / fit.params["se"]
    assert z.abs().lt(3.5).all()
    if "deadline" in trials:
        assert np.isinf(trials["rt"]).mean() > 0.14
        assert fit.stats["n"][0] == len(trials)


def test_predictions_are_the_means_of_simulated_trials(case):
    scenario = case[0]
    trials, predicted = scenario.simulate(guesses=False), scenario.predict().mean(numeric_only=True)
    assert predicted["p_correct"] == pytest.approx(trials["correct"].eq(1).mean(), abs=0.015)
    assert predicted["p_upper"] == pytest.approx(trials["choice"].eq(1).mean(), abs=0.015)
    assert predicted.get("p_missed", 0) == pytest.approx(np.isinf(trials["rt"]).mean(), abs=0.012)
    if "mean_rt" in predicted:
        assert predicted["mean_rt"] == pytest.approx(
            trials["rt"][trials["rt"] < np.inf].mean(), abs=0.015
        )
    for rating, share in trials.get("rating", pd.Series()).value_counts(normalize=True).items():
        assert predicted[f"p_rating_{rating:.0f}"] == pytest.approx(share, abs=0.015)


def test_a_guess_has_its_stated_density():
    trials = pd.DataFrame({"rt": [0.1, 0.8], "choice": [1, 0]})
    found = sdt.Model(Wiener()).at(trials, FIRST | {"lapse": 0.1}).log_prob()
    process = np.exp(sdt.diffusion.wiener_logpdf(trials.rt.values, trials.choice.values, **FIRST))
    np.testing.assert_allclose(np.exp(found), 0.9 * process + 0.1 * 0.5 / (1 + trials.rt) ** 2)


@pytest.mark.parametrize("stray", [0.05, 165.0])
def test_one_stray_trial_moves_no_estimate(stray):
    model = sdt.Model(Wiener())
    trials = model.simulate(sdt.design(250, subjects=100, stimulus=[0, 1]), FIRST)
    added = trials.groupby("subject").head(1).assign(rt=stray)
    clean, spoilt = (
        model.fit(t, by="subject").params for t in (trials, pd.concat([trials, added]))
    )
    moved = ((spoilt["estimate"] - clean["estimate"]).abs() / clean["se"])[
        clean.parameter != "lapse"
    ]
    assert moved.lt(0.5).groupby(clean["subject"]).all().mean() >= 0.95


def test_a_bound_is_reported_as_one():
    model = sdt.Model(Wiener())
    params = model.fit(
        model.simulate(sdt.design(250, subjects=20, stimulus=[0, 1]), FIRST), by="subject"
    ).params
    bound = params.query("status == 'bound'")
    assert len(bound) > 5
    assert (bound["parameter"] == "lapse").all()
    assert (bound["estimate"] == 0).all()
    assert bound["se"].isna().all()


def test_the_line_data(data):
    line = sdt.datasets.load("pleskac2010_line")
    line = sdt.diffusion.exclude(line, rt=(0.3, None), confidence_rt=(0.15, None), sd=(None, 4))
    model = sdt.Model(TwoStage("observed"), "v ~ 0 + C(difficulty)", "a ~ 0 + instruction")
    textbook = model.update(tj=0, lapse=0).fit(line, by="subject").stats
    assert textbook["n"][:3].tolist() == [5917, 5644, 5448]
    assert textbook["k"].tolist() == [15, 15, 15, 15, 13, 15]
    assert textbook["loglik"][:3].tolist() == pytest.approx(
        [-8090.36, -8281.18, -5650.76], abs=0.01
    )
    default = model.fit(line, by="subject")
    assert default.converged
    assert (default.stats["loglik"] > textbook["loglik"]).all()


def test_the_orientation_model_reaches_dynconfirs_likelihood(data):
    table = pd.read_csv(data / "hellmann2023_orientation.csv").query("participant == 1")
    trials = sdt.diffusion.read(table, choice="response", confidence="disc_rating")
    fit = sdt.Model(TwoStage("simultaneous"), "v ~ 0 + C(SOA)", w=0.5, lapse=0).fit(trials)
    assert fit.converged
    assert len(fit.params) == 13
    assert fit.stats["loglik"][0] >= -4128.6485


def test_a_range_has_the_error_of_its_share_times_its_room():
    """`sw` is searched as a share. Its reported error must follow the curvature in `sw` itself."""
    model = sdt.Model(Wiener(), "sw ~ 1", v=2, a=1.5, t0=0.3, lapse=0)
    trials = model.simulate(sdt.design(1000, stimulus=[0, 1]), {"w": 0.4, "sw": 0.5})
    params = model.fit(trials).params
    rt, choice, side = trials.rt.values, trials.choice.values, 2 * trials.stimulus.values - 1

    def loglik(x):
        return sdt.diffusion.wiener_logpdf(rt, choice, 2 * side, 1.5, x[0], 0.3, sw=x[1]).sum()

    covariance = np.linalg.inv(-jax.jit(jax.hessian(loglik))(params["estimate"].to_numpy()))
    np.testing.assert_allclose(params["se"], np.sqrt(np.diag(covariance)), rtol=1e-2)
