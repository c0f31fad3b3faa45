import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sdtjax import InputError, Model, datasets, diffusion, lineup
from sdtjax.diffusion import Marker, TwoStage, Wiener
from sdtjax.lineup import Ratings, Sequential, Witness
from tests.lineup.witnesses import CRITERIA, assert_expected, counts, faces_from

MODEL = Model(TwoStage(), "v ~ 0 + C(stimulus)", "a ~ 0 + C(face > 1)", "criteria ~ 0 + C(choice)")
FIRST_STAGE = {"v": [0.55, 0.3], "a": [6.5, 5.5], "t0": 1.3, "w": 0.52}
TRUTH = FIRST_STAGE | {
    "sv": 0.4,
    "lapse": 0.006,
    "tau": 4.0,
    "criteria": [[1.8, 3.2, 4.2, 5.8], [0.0, 1.0, 2.3, 4.6]],
}
CELLS = ["position", "picked"]


def design(witnesses):
    positions = (np.arange(witnesses) // 2 % 6 + 1) * (np.arange(witnesses) % 2)
    return faces_from(np.ones((witnesses, 6)), positions).drop(columns=["choice", "confidence"])


@pytest.fixture(scope="module")
def truth():
    return MODEL.at(design(6530), TRUTH)


@pytest.fixture(scope="module")
def witness(truth):
    return Witness(truth)


def assert_times(witness, lineups):
    predicted = witness.predict().query("target_present")
    for kind in ("suspect", "filler"):
        times = lineups.query("target_present and response == @kind")["rt"]
        ids = predicted["count"] * predicted[f"p_{kind}"]
        mean = np.average(predicted[f"mean_rt_{kind}"].fillna(0), weights=ids)
        assert times.mean() == pytest.approx(mean, abs=3.5 * times.sem())


def test_predictions_agree_with_scored_faces(truth):
    lineups = lineup.score(truth.simulate(seed=1, guesses=False))
    witness = Witness(truth, lineups)
    assert_expected(witness, lineups, CELLS)
    assert_times(witness, lineups)
    surest = lineups.query("position == 1 and response == 'suspect' and rating == 4")["rt"]
    predicted = witness.predict().query("position == 1")["mean_rt_suspect_4"].item()
    assert surest.mean() == pytest.approx(predicted, abs=3.5 * surest.sem())


@pytest.mark.parametrize(
    "change",
    [
        {"size": [2, 6], "times": {"a": 1.4}, "plus": {"w": -0.1}},
        {"position": 5, "tau": 9, "stop": 3},
        {"lowest": 2},
        {"lowest": -2},
        {"deadline": 4},
    ],
    ids=str,
)
def test_what_if_predicts_what_it_simulates(witness, change):
    changed = witness.what_if(**change)
    lineups = changed.simulate(seed=2, guesses=False)
    assert_expected(changed, lineups, ["size", *CELLS])
    assert_times(changed, lineups)


def test_a_change_is_the_model_at_the_changed_values(witness):
    changed = witness.what_if(times={"a": 2}).what_if(plus={"a": -1}, tau=9).predict()
    direct = Witness(MODEL.at(design(12), TRUTH | {"a": [12, 10], "tau": 9})).predict()
    pd.testing.assert_frame_equal(changed, direct)
    assert "a * 2.0 + -1.0" in repr(witness.what_if(times={"a": 2}, plus={"a": -1}))


def test_a_later_suspect_has_a_lower_roc(witness):
    ends = [lineup.roc(witness.what_if(position=k)).table.iloc[-1] for k in (2, 6)]
    by_position = lineup.roc(witness, positions=[2, 6]).table.groupby("position").last()
    assert_allclose([end["false_id_rate"] for end in ends], by_position["false_id_rate"])
    assert_allclose([end["hit_rate"] for end in ends], by_position["hit_rate"])
    assert ends[1]["hit_rate"] < 0.6 * ends[0]["hit_rate"]


def test_faster_ids_are_more_often_right(witness):
    table = lineup.rac(witness, bins=3, draws=2).table
    assert (np.diff(table["accuracy"]) < 0).all()


def test_a_witness_who_takes_any_answer_picks_the_first_face(witness):
    last = lineup.binary_roc(witness).table.iloc[-1]
    assert_allclose(last[["hit_rate", "false_id_rate"]].to_numpy(float), 1 / 6, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "values"),
    [(Wiener(), {}), (Marker(), {"tj": 0.2, "markers": [0.5, 2.0, 5.5], "rates": [0.4]})],
)
def test_other_diffusion_models(family, values):
    faces = design(12).assign(kind=lambda x: np.where(x["stimulus"], "target", "filler"))
    model = Model(family, "v ~ 0 + kind", "a ~ 0 + C(face > 1)")
    witness = Witness(model.at(faces, FIRST_STAGE | values))
    lineups = witness.simulate(seed=3)
    assert lineups["rating"].nunique() == len(values.get("markers", [0]))
    assert_expected(witness, lineups, CELLS)
    assert_times(witness, lineups)
    hits = lineups.query("target_present")["response"].eq("suspect").mean()
    assert lineup.roc(witness).table["hit_rate"].max() == pytest.approx(hits, abs=0.03)


@pytest.mark.parametrize(("rejections", "below"), [("pooled", []), ("graded", [-1, 0])])
def test_ratings_give_exactly_sequential(rejections, below):
    formulas, values = ["mu ~ 0 + C(face > 1)"], {"mu": [1.2, 1.7], "sigma": 0.8}
    showups = pd.DataFrame({"target_present": [1, 0, 1, 0], "face": [1, 1, 2, 2], "size": 1})
    single = Model(Ratings(rejections), *formulas)
    witness = Witness(single.at(showups, values | {"criteria": [*below, *CRITERIA]}), size=6)
    whole = Model(Sequential(), *formulas).at(witness.table, values | {"criteria": CRITERIA})
    pd.testing.assert_frame_equal(witness.expected(), whole.expected(), rtol=1e-12)
    lineups = witness.simulate()
    lineups.loc[::3, "position"] = lineups.loc[::5, "picked"] = np.nan
    assert_allclose(witness.log_prob(lineups), whole.log_prob(lineups), rtol=1e-12)


def test_parameters_are_recovered_at_wilsons_design(truth):
    faces = lineup.until_first_id(truth.simulate(seed=4))
    fit = MODEL.fit(faces)
    assert fit.converged
    assert (
        np.abs((fit.params["estimate"] - truth.params["estimate"]) / fit.params["se"]).max() < 3.5
    )
    fitted, true = (lineup.roc(Witness(each), draws=40).table for each in (fit, truth))
    width = fitted["hit_rate_upper"] - fitted["hit_rate_lower"]
    assert (abs(fitted["hit_rate"] - true["hit_rate"]) < width).all()
    assert width.max() < 0.04


def test_wilsons_faces_fit_with_defaults_and_score_their_lineups(data):
    faces, bins = datasets.load("wilson2019_exp1"), [0, 20, 40, 60, 80, 100]
    fit = MODEL.fit(diffusion.read(lineup.until_first_id(faces), bins))
    assert fit.converged
    lineups = lineup.score(faces, bins=bins)
    # Within 2% of the log likelihood of Sequential, which was fitted to these outcomes.
    assert Witness(fit).log_prob(lineups).sum() == pytest.approx(-17298.941, rel=0.02)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda w: Witness(design(2)), "starts from a fitted model"),
        (lambda w: Witness(w), "describes whole lineups"),
        (
            lambda w: Witness(
                Model(Wiener()).at(design(2)[["face"]], FIRST_STAGE | {"v": 1, "a": 1})
            ),
            "tells the culprit",
        ),
        (lambda w: Witness(w.source.result, faces_from([[1, -1]], [1])), "lineup.score"),
        (lambda w: Witness(w.source.result, counts(), size=4), "their own size"),
        (lambda w: lineup.roc(w.source.result), "Witness"),
        (lambda w: w.what_if(dedline=3), 'Did you mean "deadline"'),
        (lambda w: w.what_if(position=7), "beyond the size"),
        (lambda w: w.what_if(position=[]), "needs a value"),
        (lambda w: w.what_if(size=0), "whole number"),
        (lambda w: w.what_if(lowest=5), "from -5 to 4"),
        (lambda w: w.what_if(a=-1), "above 0"),
        (lambda w: w.what_if(plus={"w": 0.6}), "between 0 and 1"),
        (lambda w: w.what_if(times={"a": "more"}), "one number"),
        (lambda w: w.what_if(times={"caution": 2}), "no parameter"),
    ],
)
def test_bad_input(witness, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(witness)
