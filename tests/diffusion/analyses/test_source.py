"""Analyses and plots of a fit describe the same things as those of its data."""

import numpy as np
import pytest

import sdtjax as sdt
from sdtjax import diffusion
from sdtjax.errors import InputError

FULL_RANGE = {50: 0.15, 100: 0.95}


@pytest.fixture(scope="module")
def fit(two_stage):
    formulas = "v ~ ease", "a ~ 0 + instruction", "tau ~ 0 + instruction"
    return sdt.Model(diffusion.TwoStage(), *formulas).fit(two_stage(repeats=250, sw=0))


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        (diffusion.hurdles, {"difficulty": "ease", "pressure": "instruction"}),
        (diffusion.calibration, {"by": "instruction"}),
        (diffusion.type2_roc, {"by": "instruction"}),
        (diffusion.changes_of_mind, {"by": "instruction", "scale": FULL_RANGE}),
    ],
)
def test_the_true_model_predicts_the_datas_statistics(fit, analysis, options):
    observed, predicted = (analysis(each, **options, level=0.999) for each in (fit.table, fit))
    seen, table = observed.table["estimate"], predicted.table
    assert np.all((table["lower"] <= seen) & (seen <= table["upper"]))
    assert "Predicted from 50 simulated repeats" in repr(predicted)
    assert predicted.plot().get_xlabel()


@pytest.mark.parametrize("plot", ["times", "quantiles", "ratings", "confidence_by_time"])
def test_plots_of_a_fit_have_the_model_in_them(fit, plot):
    ax = getattr(diffusion, f"plot_{plot}")(fit, by="instruction")
    assert "model" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_design_with_values_stands_in_for_a_fit(fit):
    scenario = fit.model.at(fit.table[["instruction", "ease"]].assign(stimulus=1), fit)
    predicted = diffusion.calibration(scenario, scale={1: 0.5, 6: 1.0}).table["estimate"]
    np.testing.assert_allclose(predicted, diffusion.calibration(fit).table["estimate"], atol=0.03)
    assert diffusion.plot_ratings(scenario).get_xlabel() == "Confidence"


def test_what_the_model_does_not_describe_is_refused(fit):
    with pytest.raises(InputError, match="confidence_rt"):
        diffusion.plot_confidence_times(fit)


def test_a_foil_replaces_a_fits_own_confidence(fit):
    trials = diffusion.foil(fit, "sprt").predictive(3)
    assert trials.groupby("instruction")["confidence"].nunique().tolist() == [1, 1]
