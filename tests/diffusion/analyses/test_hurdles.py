import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdtjax as sdt
from sdtjax.errors import InputError

hurdles = sdt.diffusion.hurdles


def with_verdict(result, verdict):
    return set(result.table.loc[result.table["verdict"] == verdict, "hurdle"])


@pytest.fixture(scope="module")
def trials(two_stage):
    return two_stage(subjects=12, repeats=1000)


def test_simulated_two_stage_clears_all_eight(trials):
    assert with_verdict(hurdles(trials, "ease", "instruction"), "holds") == set(range(1, 9))


def test_errors_need_variability_to_be_slow_or_fast(two_stage):
    plain = two_stage(subjects=12, repeats=1000, sv=0, sw=0)
    assert {6, 7} <= with_verdict(hurdles(plain, "ease", "instruction"), "fails")


def test_line_data(line):
    result = hurdles(line, "difficulty", "instruction")
    assert with_verdict(result, "holds") == {1, 2, 3, 4, 5, 8}
    assert result.table["note"][5:7].tolist() == ["in direction only", "no sign of it"]


def test_statistics_against_pandas(trials):
    one = trials[trials["subject"] == 0]
    got = hurdles(one, "ease", "instruction").table.set_index("hurdle")["estimate"]
    means = one.groupby("instruction")[["correct", "confidence"]].mean()
    assert got[[1, 5]].tolist() == pytest.approx(list(means.loc["care"] - means.loc["haste"]))
    assert got[2] == pytest.approx(one.groupby(one["ease"] > 2)["confidence"].mean().diff()[True])
    ranks = [stats.spearmanr(t["rt"], t["confidence"])[0] for _, t in one.groupby("instruction")]
    assert got[4] == pytest.approx(np.mean(ranks))
    # A weighted mean of differences within cells is a regression with a dummy for each cell.
    cells = pd.get_dummies(one["instruction"] + one["ease"].astype(str))
    design = np.column_stack([one["correct"], cells]).astype(float)
    assert got[3] == pytest.approx(np.linalg.lstsq(design, one["confidence"])[0][0])


def test_no_effect_rarely_holds(two_stage):
    trials = two_stage(subjects=200, repeats=15)
    shuffled = np.random.default_rng(0).permutation(trials["confidence"])
    trials = trials.drop(columns="rating").assign(confidence=shuffled)
    table = hurdles(trials, "ease", "instruction", by="subject").table
    null = table[table["hurdle"].isin([2, 3, 4, 5, 8])]
    assert 0.01 < (null["verdict"] == "holds").mean() < 0.04


@pytest.mark.parametrize(
    ("dropped", "design", "untestable"),
    [
        ([], {"difficulty": "ease"}, {1, 5, 8}),
        ([], {"pressure": "instruction"}, {2}),
        ([], {}, {1, 2, 5, 6, 7, 8}),
        (
            ["confidence", "rating"],
            {"difficulty": "ease", "pressure": "instruction"},
            {2, 3, 4, 5, 8},
        ),
    ],
)
def test_what_a_design_cannot_test(trials, dropped, design, untestable):
    result = hurdles(trials.drop(columns=dropped), **design)
    assert with_verdict(result, "not testable") == untestable
    assert len(result.plot().texts) == len(untestable)


def test_pressure_may_differ_between_subjects(trials):
    between = trials.assign(subject=trials["subject"].astype(str) + trials["instruction"])
    result = hurdles(between, "ease", "instruction")
    assert with_verdict(result, "holds") == set(range(1, 9))
    assert result.table["subjects"].tolist() == [24, 24, 24, 24, 24, 12, 12, 24]


def test_the_coding_of_the_design_does_not_matter(trials):
    expected = hurdles(trials, "ease", "instruction").table
    words = trials["ease"].map({1: "b", 2: "d", 3: "a", 4: "c"})
    for recoded in (-trials["ease"], words):
        result = hurdles(trials.assign(ease=recoded), "ease", "instruction")
        pd.testing.assert_frame_equal(result.table, expected)


def test_a_stated_order_is_obeyed_and_checked(trials):
    result = hurdles(trials, "ease", "instruction", relaxed_to_pressed=["haste", "care"])
    assert result.table["note"][0] == "pressure did not reliably shorten times"
    with pytest.raises(InputError, match="List each level once"):
        hurdles(trials, "ease", easy_to_hard=[4, 3])


def test_continuous_difficulty_is_pooled(trials):
    jittered = trials["ease"] + np.random.default_rng(0).uniform(0, 0.5, len(trials))
    result = hurdles(trials.assign(ease=jittered), "ease", "instruction")
    assert "pooled into 12" in repr(result)
    assert {2, 3} <= with_verdict(result, "holds")
