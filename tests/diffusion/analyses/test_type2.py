import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sdtjax as sdt


@given(seed=st.integers(0, 2**32), ratings=st.integers(2, 9))
def test_area_is_mann_and_whitneys_statistic(seed, ratings):
    rng = np.random.default_rng(seed)
    correct = np.r_[1, 0, rng.integers(0, 2, 48)]
    confidence = rng.binomial(ratings - 1, 0.4 + 0.2 * correct)
    roc = sdt.diffusion.type2_roc(
        pd.DataFrame({"rt": 1.0, "correct": correct, "confidence": confidence})
    )
    right, wrong = confidence[correct == 1], confidence[correct == 0]
    expected = stats.mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    assert roc.table["estimate"].item() == pytest.approx(expected)
    assert roc.curve[["false_alarms", "estimate"]].iloc[[0, -1]].to_numpy().tolist() == [
        [0, 0],
        [1, 1],
    ]


def test_a_longer_second_stage_lifts_the_curve(two_stage):
    roc = sdt.diffusion.type2_roc(two_stage(taus=(0.05, 0.9)), "instruction")
    short, long = roc.table.itertuples()
    assert short.upper < long.lower
    assert len(roc.plot().get_legend().get_texts()) == 2
