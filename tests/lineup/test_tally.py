import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import beta

from sdtjax import InputError, lineup
from tests.lineup.measures import ANALYSES
from tests.lineup.witnesses import counts

IDS = st.lists(st.integers(1, 15), min_size=3, max_size=3)


def one_row_each(table):
    return table.loc[table.index.repeat(table["count"])].drop(columns="count")


@given(st.sampled_from(list(ANALYSES)), IDS, IDS, st.integers(2, 9))
def test_the_mix_of_present_and_absent_lineups_changes_nothing(analysis, hits, absent, times):
    even = counts(hits=hits, absent=absent)
    uneven = counts(hits=hits, absent=np.multiply(absent, times), lineups=(100, 100 * times))
    first, second = (analysis(t, draws=0).table[ANALYSES[analysis]] for t in (even, uneven))
    assert_allclose(first, second)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_counts_and_rows_agree_and_repeat_under_a_seed(analysis):
    from_rows = analysis(one_row_each(counts()), seed=3).table
    pd.testing.assert_frame_equal(from_rows, analysis(counts(), seed=3).table)
    assert not from_rows.equals(analysis(counts(), seed=4).table)


def test_intervals_are_binomial():
    hit = lineup.rates(counts(hits=[6000], fillers=[0], lineups=(10_000, 100))).table.iloc[0]
    margin = 1.96 * np.sqrt(0.6 * 0.4 / 10_000)
    assert_allclose([hit.rate_lower, hit.rate_upper], [0.6 - margin, 0.6 + margin], atol=1e-3)


def test_rates_of_0_and_1_have_intervals():
    perfect = counts(hits=[100], fillers=[0], absent=[0])
    point = lineup.roc(perfect, draws=20_000).table.iloc[0]
    unseen = beta.ppf(0.975, 0.5, 100.5)
    assert_allclose([point.hit_rate, point.hit_rate_upper, point.false_id_rate], [1, 1, 0])
    assert_allclose([1 - point.hit_rate_lower, 6 * point.false_id_rate_upper], unseen, rtol=0.06)


def test_repeated_lineups_resample_their_subjects():
    once = one_row_each(counts()).assign(subject=np.arange(200))
    widths = [
        np.ptp(lineup.rates(table).table.loc[0, ["rate_lower", "rate_upper"]].to_numpy())
        for table in (once, pd.concat([once] * 9))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_a_models_table_has_intervals_only_from_its_draws():
    expected = counts().assign(count=lambda table: table["count"] / 7)
    assert lineup.roc(expected).table["hit_rate_lower"].isna().all()
    stacked = pd.concat([counts(hits=[n], fillers=[0], absent=[6], draw=n) for n in range(40, 81)])
    point = lineup.roc(stacked).table.iloc[0]
    assert_allclose([point.hit_rate_lower, point.hit_rate, point.hit_rate_upper], [0.41, 0.6, 0.79])


def test_rows_with_no_condition_are_counted():
    table = pd.concat([counts(group="a"), counts(group=None)])
    assert "Left out: 200 (no group)." in lineup.roc(table, "group").notes


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (counts().query("target_present"), {}, "no target-absent lineups"),
        (counts(group="a"), {"by": "grup"}, 'Did you mean "group"'),
        (counts(), {"by": "response"}, "takes conditions"),
        (counts(position=2), {"by": "position"}, "picked="),
        (counts(position=2, innocent="suspect"), {"positions": [3]}, r"stood at \[2\]"),
        (counts(), {"level": 95}, "0.95"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(InputError, match=message):
        lineup.roc(table, **options)
