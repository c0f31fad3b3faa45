import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from sdtjax import InputError, datasets, lineup
from sdtjax.lineup.analyses.rocs import area_up_to
from tests.lineup.witnesses import counts, normal_faces


def test_rates_accumulate_from_the_surest_ids():
    table = lineup.roc(counts()).table
    assert table["confidence"].tolist() == ["3", "2", "1"]
    assert_allclose(table["hit_rate"], [0.3, 0.5, 0.6])
    assert_allclose(table["false_id_rate"], [0.01, 0.03, 0.07])


def test_a_designated_suspect_gives_the_false_id_rate():
    assert_allclose(
        lineup.roc(counts(innocent="suspect")).table["false_id_rate"], [0.06, 0.18, 0.42]
    )


def test_each_lineup_is_divided_by_its_own_size():
    mixed = pd.concat([counts(size=6), counts(size=3)])
    assert lineup.roc(mixed).table["false_id_rate"].iloc[-1] == pytest.approx((0.07 + 0.14) / 2)


def test_an_id_with_no_confidence_joins_at_the_last_point():
    table = counts()
    table.loc[0, "confidence"] = None
    curve = lineup.roc(table).table
    assert curve["confidence"].iloc[-1] == "not rated"
    assert_allclose(curve["hit_rate"], [0.3, 0.5, 0.5, 0.6])


def test_graded_rejections_complete_a_showups_curve():
    showups = lineup.score(normal_faces(20_000, size=1, criterion=0.5), bins=[0, 1, 9])
    table = lineup.roc(showups, rejections="graded", draws=0).table
    criteria = np.array([1.5, 0.5, -0.5, -np.inf])
    assert_allclose(table["hit_rate"], norm.sf(criteria - 1.5), atol=0.015)
    assert_allclose(table["false_id_rate"], norm.sf(criteria), atol=0.015)


def test_positions_follow_the_stopping_rule():
    lineups = lineup.score(normal_faces(40_000), bins=1)
    table = lineup.roc(lineups, "position", draws=0).table
    reached = norm.cdf(1) ** np.arange(6)
    assert_allclose(table["hit_rate"], reached * norm.sf(-0.5), atol=0.025)
    assert_allclose(table["false_id_rate"], reached * norm.sf(1), atol=0.008)
    pooled = lineup.roc(lineups, positions={"first": [1], "later": range(2, 7)}, draws=0).table
    assert pooled["false_id_rate"][1] == pytest.approx(table["false_id_rate"][1:].mean())


@given(st.integers(0, 1000), st.floats(0.01, 1.2))
def test_area_agrees_with_a_fine_grid(seed, limit):
    x, y = np.sort(np.random.default_rng(seed).random((2, 5)))
    grid = np.linspace(0, limit, 20_001)
    expected = np.trapezoid(np.interp(grid, [0, *x], [0, *y]), grid)
    assert area_up_to(x, y, limit) == pytest.approx(expected, abs=1e-5)


def test_one_bin_is_a_triangle():
    area = lineup.partial_auc(counts(hits=[60], fillers=[10], absent=[42])).table
    assert area["pauc"][0] == pytest.approx(0.6 * 0.07 / 2)


def test_the_limit_is_the_end_of_the_shortest_curve():
    both = pd.concat([counts(group="a"), counts(absent=(12, 6, 6), group="b")])
    assert_allclose(lineup.partial_auc(both, "group").table["limit"], 0.04)
    with pytest.raises(InputError, match=r"group b ends at a false-ID rate of 0.04"):
        lineup.partial_auc(both, "group", limit=0.05)


def test_an_innocent_suspect_whom_nobody_picked_has_no_area():
    with pytest.raises(InputError, match="no false IDs"):
        lineup.partial_auc(counts(designated=True))


def test_d_is_standard_normal_when_groups_do_not_differ():
    rng = np.random.default_rng(0)
    population = counts()
    statistics = []
    for seed in range(120):
        groups = [population.assign(group=name) for name in "ab"]
        for group in groups:
            for _, own in population.groupby("target_present")["count"]:
                group.loc[own.index, "count"] = rng.multinomial(600, own / 100)
        result = lineup.partial_auc(pd.concat(groups), "group", draws=300, seed=seed)
        statistics.append(result.tests["D"][0])
    assert abs(np.mean(statistics)) < 0.25
    assert 0.8 < np.std(statistics) < 1.2


def test_wilsons_first_position_against_the_sixth(data):
    lineups = lineup.score(datasets.load("wilson2019_exp1"), bins=range(0, 101, 10))
    result = lineup.partial_auc(lineups, positions=[1, 6])
    assert_allclose(result.table["pauc"], [0.0130, 0.0102], atol=5e-5)
    assert result.tests["D"][0] == pytest.approx(2.02, abs=0.1)
