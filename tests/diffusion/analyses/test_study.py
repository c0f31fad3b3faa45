import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sdtjax.diffusion.analyses.source import count_draws
from sdtjax.diffusion.analyses.study import Study, ratio
from sdtjax.errors import InputError


def study_of(by=None, level=0.95, **columns):
    return Study.of(pd.DataFrame(columns).assign(rt=1.0), by, ["x"], level, seed=0)


def mean_of(study):
    return study.summary(ratio(study.total(study.column("x")), study.total()))


def test_subjects_count_equally_and_get_students_interval():
    rng = np.random.default_rng(0)
    subject = rng.choice(list("abcde"), 300, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    x = rng.normal(size=300)
    row = mean_of(study_of(x=x, subject=subject)).iloc[0]
    means = pd.Series(x).groupby(subject).mean()
    assert row["estimate"] == pytest.approx(means.mean())
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert [row["lower"], row["upper"]] == pytest.approx(list(expected))


@pytest.mark.parametrize("trials", [8, 40, 400])
def test_one_subjects_interval_covers_the_truth(trials):
    subject = np.repeat(np.arange(600), trials)
    x = np.random.default_rng(1).normal(size=len(subject))
    rows = mean_of(study_of("subject", x=x, subject=subject))
    assert 0.92 < ((rows["lower"] < 0) & (rows["upper"] > 0)).mean() < 0.985


def test_a_group_of_one_gets_an_interval_beside_larger_groups():
    subject = np.repeat([1, 2, 3, 4], 50)
    x = np.random.default_rng(2).normal(size=200)
    rows = mean_of(study_of("site", x=x, subject=subject, site=subject == 4))
    assert rows["subjects"].tolist() == [3, 1]
    assert (rows["lower"] < rows["upper"]).all()


def test_a_contrast_between_subjects_is_welchs():
    x = np.random.default_rng(3).normal(size=12) * np.repeat([1, 3], [5, 7])
    second = np.arange(12) >= 5
    study = study_of(x=x, subject=np.arange(12))
    means = ratio(study.total(x, second, 2), study.total(1, second, 2))
    row = study.rows(study.contrast(means[..., 0], means[..., 1])).iloc[0]
    expected = stats.ttest_ind(x[:5], x[5:], equal_var=False).confidence_interval()
    assert [row["lower"], row["upper"]] == pytest.approx(list(expected))


def test_three_of_three_is_not_certainty():
    study = study_of(x=[1.0, 1.0, 1.0])
    row = study.proportion(study.total(study.column("x")), study.total()).iloc[0]
    assert [row["lower"], row["upper"]] == pytest.approx([stats.beta.ppf(0.025, 3.5, 0.5), 1])


def test_stacked_draws_give_the_spread_of_one_repeat():
    draw = np.repeat(np.arange(400), 25)
    row = mean_of(study_of(x=np.random.default_rng(4).normal(size=len(draw)), draw=draw)).iloc[0]
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 / 5, rel=0.1)


def test_a_users_own_draw_column_is_not_a_stack():
    assert count_draws(pd.DataFrame({"draw": [0, 1, 0, 1]})) == 0
    assert count_draws(pd.DataFrame({"draw": [0, 0, 1, 1]})) == 2


def test_every_row_left_out_is_counted():
    table = pd.DataFrame({"rt": [1, np.inf, 1, 1, 1], "x": [1, 2, np.nan, 4, 5]})
    study = Study.of(table.assign(g=["a", "a", "a", None, "a"]), "g", ["x"], 0.95, 0)
    assert study.left_out == {"no response before the deadline": 1, "no x": 1, "no g": 1}
    assert "Left out: 1 (no response" in study.describe()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "subjct"}, 'Did you mean "subject"'),
        ({"level": 95}, "between 0 and 1"),
        ({"by": "lower", "lower": [0, 1]}, "rename yours"),
        ({"x": [np.nan, np.nan]}, "No trial can be used"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        study_of(**{"x": [1.0, 2.0], "subject": [1, 2]} | options)
