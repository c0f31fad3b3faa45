import numpy as np
import pytest
from numpy.testing import assert_allclose

from sdtjax import InputError, lineup
from tests.lineup.witnesses import counts


def test_rates():
    assert_allclose(lineup.rates(counts()).table["rate"], [0.6, 0.1, 0.3, 0.07, 0.35, 0.58])


def test_diagnosticity():
    assert lineup.diagnosticity(counts()).table["ratio"][0] == pytest.approx(0.6 / 0.07)
    by_confidence = lineup.diagnosticity(counts(), cumulative=True).table
    assert_allclose(by_confidence["ratio"], [0.6 / 0.07, 0.5 / 0.03, 0.3 / 0.01])


def test_no_false_ids_give_an_infinite_ratio_with_a_lower_limit():
    row = lineup.diagnosticity(counts(designated=True)).table.iloc[0]
    assert row.ratio == row.ratio_upper == np.inf
    assert 10 < row.ratio_lower < 60


def test_cac_at_two_base_rates():
    assert_allclose(lineup.cac(counts()).table["accuracy"], [10 / 14, 20 / 22, 30 / 31])
    assert lineup.cac(counts(), base_rate=0.2).table["accuracy"][0] == pytest.approx(10 / 26)


def test_an_empty_cell_has_no_accuracy():
    table = lineup.cac(counts(hits=(10, 0, 30), absent=(24, 0, 0))).table
    assert table.loc[1, ["accuracy", "accuracy_lower", "accuracy_upper"]].isna().all()
    assert table["accuracy"][2] == 1 > table["accuracy_lower"][2] > 0.9


def test_rac_bins_by_time():
    table = counts().assign(rt=lambda own: 20 - 5 * own["confidence"])
    by_time = lineup.rac(table, bins=[0, 7, 30]).table
    assert by_time["time"].tolist() == ["[0, 7]", "(7, 30]"]
    assert_allclose(by_time["accuracy"], [30 / 31, 30 / 36])
    with pytest.raises(InputError, match="rt="):
        lineup.rac(counts())
