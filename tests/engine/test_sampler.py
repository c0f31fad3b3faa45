from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import special, stats

import sdtjax as sdt
from sdtjax.engine.binding.population import Priors
from sdtjax.engine.sampling import jumps, sampler
from sdtjax.numerics import correlation


@pytest.fixture(scope="module")
def posterior(gaussian, scores):
    return sdt.Model(gaussian, "mean ~ 0 + arm + (1 | subject)", sd=1).sample(scores, seed=1)


def exact(scores):
    """Moments of the two means, the subjects' SD and subject 1's effect, on a grid of that SD."""
    matrix = pd.get_dummies(scores[["arm", "subject"]].astype(str)).to_numpy(float)
    grid, logs, means, squares = np.linspace(0.002, 4, 1000), [], [], []
    for sd in grid:
        prior = np.r_[[9, 9], [sd**2] * 6]
        covariance = np.linalg.inv(matrix.T @ matrix + np.diag(1 / prior))
        mean = covariance @ matrix.T @ scores["y"]
        volume = np.linalg.slogdet(covariance)[1] - np.log(prior).sum()
        logs.append((volume + mean @ matrix.T @ scores["y"] - sd**2) / 2)
        means.append([*mean[:2], sd, mean[2]])
        squares.append(np.square(means[-1]) + np.insert(np.diag(covariance)[:3], 2, 0))
    mean, square = special.softmax(logs) @ np.array([means, squares])
    return mean, np.sqrt(square - mean**2)


def test_a_hierarchical_posterior_is_the_exact_one(posterior, scores):
    mean, sd = exact(scores)
    effect = posterior.idata.posterior["mean_subject_effect"].sel(subject=1)
    found = np.r_[posterior.params[["estimate", "se"]], [[effect.mean(), effect.std()]]]
    assert np.abs((found[:, 0] - mean) / sd).max() < 0.08
    np.testing.assert_allclose(found[:, 1], sd, rtol=0.08)
    assert posterior.converged
    assert "chains agree" in repr(posterior.summary())


def test_the_approximation_is_near_and_says_what_it_is(posterior, scores):
    quick = posterior.model.approximate(scores)
    gap = (quick.params["estimate"] - posterior.params["estimate"]) / posterior.params["se"]
    assert gap.abs().max() < 0.7
    assert "APPROXIMATION" in repr(quick)
    assert not quick.converged


def test_draws_are_labelled_for_arviz(posterior):
    import arviz

    draws = posterior.idata.posterior
    own = draws["mean_subject"].sel(subject=3, mean_subject_term="arm[b]")
    expected = draws["mean"].sel(mean_term="arm[b]") + draws["mean_subject_effect"].sel(subject=3)
    np.testing.assert_allclose(own, expected)
    assert posterior.by().query("subject == 3")["estimate"].iloc[1] == pytest.approx(own.mean())
    assert len(arviz.summary(posterior.idata)) == 2 + 12 + 6 + 1
    difference = draws["mean"].diff("mean_term").mean()
    assert posterior.contrast("mean", "b", "a")["estimate"][0] == pytest.approx(difference)


def test_draws_repeat_and_too_few_are_called_out(posterior, scores):
    few, again = (posterior.model.sample(scores, draws=25, warmup=50) for _ in range(2))
    np.testing.assert_array_equal(few.draws.sds, again.draws.sds)
    assert "Raise draws=" in repr(few.summary())


def test_leave_one_out_is_near_the_exact_one(posterior, scores):
    matrix = pd.get_dummies(scores[["arm", "subject"]].astype(str)).to_numpy(float)
    prior = np.r_[[9, 9], [exact(scores)[0][2] ** 2] * 6]
    precision = np.linalg.inv(matrix * prior @ matrix.T + np.eye(len(scores)))
    residual, sd = precision @ scores["y"] / np.diag(precision), np.diag(precision) ** -0.5
    assert posterior.loo()["elpd"].sum() == pytest.approx(
        stats.norm.logpdf(residual, 0, sd).sum(), abs=1
    )
    pointwise = posterior.with_log_likelihood().log_likelihood["response"]
    np.testing.assert_allclose(
        np.log(np.exp(pointwise).mean(["chain", "draw"])), posterior.log_prob()
    )
    shuffled = posterior.model.sample(scores.assign(arm=np.tile(["a", "b"], 120)), draws=250)
    assert sdt.compare(shuffled=shuffled, true=posterior)["model"].tolist() == ["true", "shuffled"]


def test_with_no_information_the_draws_follow_the_priors(gaussian):
    """Crossed groups, correlated slopes and bounded priors: every change of variables is used."""
    priors = {"mean": dist.Uniform(1, 2), "mean|item": dist.TruncatedNormal(1, 1, low=0.5)}
    model = sdt.Model(gaussian, "mean ~ x + (1 + x | subject) + (1 | item)", priors=priors, sd=1e4)
    table = sdt.design(subjects=4, item=range(3), x=[0, 1]).assign(y=0.0)
    draws = model.sample(table).idata.posterior
    expected = [
        (draws["mean"] @ draws["mean_term"].copy(data=[1, 0.5]), stats.uniform(1, 1)),
        (draws["mean"][..., 1], stats.norm()),
        (draws["mean_subject_sd"][..., 1], stats.halfnorm()),
        (draws["mean_item_sd"], stats.truncnorm(-0.5, np.inf, 1)),
        (draws["mean_subject_correlation"], stats.beta(2, 2, -1, 2)),
        (draws["mean_item_effect"][..., 0] / draws["mean_item_sd"], stats.norm()),
    ]
    for values, law in expected:
        assert stats.kstest(np.ravel(values), law.cdf).statistic < 0.04
    prior = model.prior(table).draw_values(2000, 0).coefficients[:, 0]
    assert stats.kstest(prior @ [1, 0.5], stats.uniform(1, 1).cdf).statistic < 0.04


@pytest.mark.parametrize("widest", [6, 0], ids=["mixture", "shifts"])
def test_a_subject_with_two_peaks_visits_both_in_proportion(gaussian, widest, monkeypatch):
    monkeypatch.setattr(jumps, "_WIDEST", widest)

    @dataclass(frozen=True)
    class Folded(type(gaussian)):
        def log_prob(self, params, given, response):
            return super().log_prob({**params, "mean": jnp.abs(params["mean"])}, given, response)

    table = sdt.design(2, subjects=3).assign(y=1.0)
    priors = {"mean": dist.Normal(0.5, 0.001), "mean|subject": dist.LogNormal(0, 0.001)}
    posterior = sdt.Model(Folded(), "mean ~ (1 | subject)", priors=priors, sd=0.4).sample(table)
    grid = np.linspace(-4, 4, 4000)
    density = stats.norm.pdf(grid, 0.5) * stats.norm.pdf(1, np.abs(grid), 0.4) ** 2
    share = (posterior.idata.posterior["mean_subject"] < 0).mean()
    assert share == pytest.approx(density[grid < 0].sum() / density.sum(), abs=0.02)
    assert posterior.converged


def test_slow_chains_run_longer_and_keep_their_shape(posterior, scores, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(sampler._Run, "needs_jumps", lambda self: False)
    monkeypatch.setattr(sampler, "_mixes_slowly", lambda y, margin: next(verdicts))
    thinned = posterior.model.sample(scores, draws=500, seed=1)
    np.testing.assert_allclose(thinned.draws.sds, posterior.draws.sds[:, ::2])


def test_correlations_follow_the_lkj_law():
    free = correlation.draw(np.random.default_rng(0), 4000, 4)
    root = correlation.factor(free, 4)
    for pair in (root @ root.mT)[:, *np.tril_indices(4, -1)].T:
        assert stats.kstest(pair, stats.beta(3, 3, -1, 2).cdf).pvalue > 0.001
    # A density's score has mean zero under it, and minus one times each coordinate.
    score = jax.vmap(jax.grad(lambda x: correlation.log_prior(x, 4)))(free)
    np.testing.assert_allclose(np.mean(score * free, axis=0), -1, atol=0.1)
    np.testing.assert_allclose(correlation.free_numbers(root[0] @ root[0].T), free[0])


def test_slopes_get_priors_in_their_predictors_units(gaussian, scores):
    table = Priors.of(sdt.Model(gaussian, "mean ~ x").prior(scores).binding).table
    assert table["prior"].tolist()[:2] == ["Normal(0, 3)", "Normal(0, 0.01)"]


def test_a_family_is_a_numpyro_distribution():
    trials = pd.DataFrame({"rt": [0.5, 0.9, 1.3], "choice": [1, 0, 1], "stimulus": [1, 1, 0]})
    data = sdt.Observations(sdt.diffusion.Wiener(), trials)
    law = data.distribution(v=jnp.array([1.0, 2.0, 3.0]), a=1.5, t0=0.3)
    drift = np.array([1, 2, -3])
    kernel = sdt.diffusion.wiener_logpdf(
        trials.rt.values, trials.choice.values, drift, 1.5, 0.5, 0.3
    )
    np.testing.assert_allclose(law.log_prob(data.observed), kernel)
    draws = law.sample(jax.random.key(0), (2000,))
    np.testing.assert_allclose(draws[..., 0].mean(axis=0), special.expit(1.5 * drift), atol=0.03)
    assert data.decode(draws[0])["rt"].gt(0.3).all()


def test_a_chain_that_starts_where_the_data_are_impossible_finds_its_way_in(gaussian):
    @dataclass(frozen=True)
    class Fenced(type(gaussian)):
        def log_prob(self, params, given, response):
            inside = jnp.abs(params["mean"]) < 0.05
            return jnp.where(inside, super().log_prob(params, given, response), -jnp.inf)

    table = pd.DataFrame({"y": [-1.0, 1.0]})
    posterior = sdt.Model(Fenced(), sd=1).sample(table, draws=100, warmup=100)
    assert np.abs(posterior.draws.coefficients).max() < 0.05
