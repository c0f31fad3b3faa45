import numpy as np

from sdtjax.diffusion.families.starts import quantiles


def test_quantiles_are_just_below_those_of_the_times_that_count():
    times = np.random.default_rng(0).lognormal(0, 2, 301)
    padded, weight = np.r_[times, np.inf, 1e-3], np.r_[np.ones(302), 0]
    levels = [0, 0.02, 0.5]
    share = quantiles(padded, weight, levels) / np.quantile(times, levels)
    assert ((share > 0.999) & (share <= 1)).all()
