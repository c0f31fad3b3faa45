import numpy as np

import sdtjax as sdt
from sdtjax.diffusion.families.starts import quantiles


def test_quantiles_are_just_below_those_of_the_times_that_count():
    times = np.random.default_rng(0).lognormal(0, 2, 301)
    padded, weight = np.r_[times, np.inf, 1e-3], np.r_[np.ones(302), 0]
    levels = [0, 0.02, 0.5]
    share = quantiles(padded, weight, levels) / np.quantile(times, levels)
    assert ((share > 0.999) & (share <= 1)).all()


def test_the_highest_peak_is_found_when_a_fifth_of_the_trials_may_be_guesses(data):
    """Against a profile over `t0`, for subjects whose likelihood has several peaks."""
    trials = sdt.datasets.load("massoni2017_dots")
    fastest = trials.groupby("subject")["rt"].min()
    trials = trials[trials["subject"].isin(fastest[fastest < 0.03].index)]
    model = sdt.Model(sdt.diffusion.Wiener())
    profile = [
        model.update(t0=t0).fit(trials, by="subject").stats["loglik"]
        for t0 in np.linspace(0.01, 0.3, 30)
    ]
    assert (model.fit(trials, by="subject").stats["loglik"] > np.max(profile, axis=0) - 1e-6).all()
