import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sdtjax import InputError, Model, lineup
from sdtjax.lineup import Independent, Ratings, Sequential
from tests.lineup.witnesses import CRITERIA, counts, showups

MEASURES = ["d_prime", "d_a", "d_e"]
VALUES = {"mu": 1.5, "sigma": 0.5, "criteria": CRITERIA}


def d_a(mu, sigma):
    return mu / np.sqrt((1 + sigma**2) / 2)


def test_an_innocent_suspect_is_the_baseline_where_one_is_designated():
    design = pd.DataFrame({"target_present": [1, 0] * 2, "designated": [0, 0, 1, 1], "size": 6})
    scenario = Model(Independent()).at(design, VALUES | {"mu_innocent": 0.3})
    table = lineup.discriminability(scenario).table
    assert table["designated"].tolist() == [False, True]
    assert_allclose(table[MEASURES], [[d, d_a(d, 0.5), d / 0.75] for d in (1.5, 1.2)])
    assert table["d_a_lower"].isna().all()


def test_faces_that_share_parameters_share_a_row():
    model = Model(Sequential(), "mu ~ 0 + C(face > 1)", "shift ~ C(face)")
    table = lineup.discriminability(model.at(counts(), VALUES | {"mu": [1, 2], "shift": 0})).table
    assert table["face"].tolist() == ["1", "2 to 6"]
    assert_allclose(table["d_prime"], [1, 2])


def test_the_test_of_a_difference_agrees_with_the_delta_method():
    criteria = [-0.6, 0.1, 0.7, 1.3, 2.1]
    table = pd.concat(showups(criteria, mu, witnesses=3000).assign(group=mu) for mu in (1.2, 1.5))
    fit = Model(Ratings()).fit(table, by="group")
    exact = fit.derive(lambda p: d_a(p["mu"], p["sigma"]))
    result = lineup.discriminability(fit)
    assert_allclose(result.table["d_a"], exact["estimate"])
    assert_allclose(result.table[["d_a_lower", "d_a_upper"]], exact[["lower", "upper"]], atol=0.015)
    z = -np.diff(exact["estimate"]) / np.hypot(*exact["se"])
    assert_allclose(result.tests["z"], z, rtol=0.05)
    assert result.plot().get_ylabel() == "$d_a$ (SD units)"


def test_what_the_data_leave_open_has_no_interval():
    fit = Model(Ratings()).fit(counts([80], [], [30], size=1, innocent="suspect"))
    result = lineup.discriminability(fit)
    assert result.table["d_a_lower"].isna().all()
    assert "unidentified" in repr(result)


def test_data_have_no_discriminability():
    with pytest.raises(InputError, match="partial_auc"):
        lineup.discriminability(counts())
