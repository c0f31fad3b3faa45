import numpy as np
import pandas as pd
import pytest

from sdtjax import InputError, datasets, diffusion, tables


def test_sds_are_each_subjects_own():
    fast = [*np.linspace(0.4, 0.6, 30), 2.0]
    slow = np.linspace(1.5, 2.5, 31)
    table = pd.DataFrame({"rt": [*fast, *slow], "choice": 1, "subject": np.repeat([1, 2], 31)})
    trimmed = diffusion.exclude(table, rt=(0.4, None), sd=3)
    assert trimmed["excluded"].dropna().to_dict() == {
        0: "response time 0.4 s or less",
        30: "response time 3 SD above the mean",
    }
    assert diffusion.exclude(table, sd=3, by=None)["excluded"].isna().all()


def test_censored_trials_stay():
    table = pd.DataFrame({"rt": [0.5, None], "choice": [1, None], "deadline": 3})
    assert diffusion.exclude(table, rt=(0.1, 2))["excluded"].isna().all()


@pytest.mark.parametrize("options", [{"rt": 0.3}, {"rt": (2, 1)}, {"confidence_rt": (0, 1)}])
def test_bad_limits(options):
    with pytest.raises(InputError):
        diffusion.exclude(pd.DataFrame({"rt": [0.5], "choice": 1}), **options)


def test_published_exclusions_of_the_line_data(data):
    trials = datasets.load("pleskac2010_line")
    trimmed = diffusion.exclude(trials, rt=(0.3, None), confidence_rt=(0.15, None), sd=(None, 4))
    assert tables.usable(trimmed).groupby("subject").size().tolist()[:3] == [5917, 5644, 5448]
