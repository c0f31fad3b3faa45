import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt
from sdtjax.diffusion import calibration, foil, hurdles, plot_fit
from sdtjax.errors import InputError

MODEL = sdt.Model(sdt.diffusion.Wiener(), "v ~ 0 + ease", "a ~ 0 + instruction", lapse=0)
PARAMS = {"v": [0.55], "a": {"care": 2.4, "haste": 1.0}, "t0": 0.3, "sv": 0.0}


@pytest.fixture(scope="module")
def design():
    levels = [["care", "haste"], [1, 2, 3, 4], [0, 1], range(500)]
    names = ["instruction", "ease", "stimulus", "trial"]
    return pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)


@pytest.fixture(scope="module")
def first_stage(design):
    return MODEL.at(design, PARAMS)


@pytest.mark.parametrize(
    ("rule", "cleared", "failed"),
    [("sprt", {1, 5}, {2, 3, 4, 8}), ("peirce", {1, 2, 4, 5}, {3, 8}), ("time", {1, 4}, {5})],
)
def test_each_fails_the_hurdles_that_the_paper_says(first_stage, rule, cleared, failed):
    table = hurdles(foil(first_stage, rule), "ease", "instruction", draws=10).table
    verdict = table.set_index("hurdle")["verdict"]
    assert set(verdict[list(cleared)]) == {"holds"}
    assert set(verdict[list(failed)]) == {"fails"}


def test_peirces_confidence_is_the_chance_of_being_correct(first_stage):
    predicted = foil(first_stage, "peirce").predict()
    np.testing.assert_allclose(predicted["mean_confidence"], predicted["p_correct"], rtol=1e-8)


def test_the_sprt_is_calibrated_where_it_assumes_the_true_drift(first_stage):
    result = calibration(foil(first_stage, "sprt", scale=1.1).simulate(), "ease")
    bias = result.table.query("statistic == 'bias'").set_index("ease")
    assert bias["lower"][1] > 0 > bias["upper"][4]
    assert bias["lower"][2] < 0 < bias["upper"][2]


def test_predictions_are_the_means_of_simulations(first_stage):
    timed, cells = foil(first_stage, "time"), ["instruction", "ease"]
    simulated = timed.predictive(10).groupby(cells)["confidence"].mean()
    np.testing.assert_allclose(
        simulated, timed.predict().groupby(cells)["mean_confidence"].mean(), atol=0.004
    )
    assert "1 / sqrt(decision time)" in repr(timed)
    assert len(plot_fit(timed.table)) == 4


def test_a_missed_trial_has_no_confidence(design):
    trials = foil(MODEL.at(design.assign(deadline=1.0), PARAMS), "sprt").simulate()
    assert trials["rating"].isna().any()
    assert np.array_equal(trials["rating"].isna(), np.isinf(trials["rt"]))


def test_bad_arguments(design, first_stage):
    with pytest.raises(InputError, match="needs a diffusion model with values"):
        foil(design, "sprt")
    with pytest.raises(InputError, match="peirce"):
        foil(first_stage, "pierce")
    with pytest.raises(InputError, match="above 0"):
        foil(first_stage, "time", scale=0)
