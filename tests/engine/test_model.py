import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sdtjax as sdt
from sdtjax.diffusion import TwoStage, Wiener

TRIALS = pd.DataFrame({"rt": [0.5, 0.7, 0.9, 1.2], "choice": [0, 1, 1, 0], "level": [1, 1, 2, 2]})
VALUES = {"v": 1, "a": 1.5, "t0": 0.3}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sdt.Model(Wiener), "starts with a family"),
        (lambda: sdt.Model(Wiener(), "drift ~ 1"), 'no parameter "drift"'),
        (lambda: sdt.Model(Wiener(), t00=0.2), 'Did you mean "t0"'),
        (lambda: sdt.Model(Wiener(), "v ~ 1", v=1), "set twice"),
        (lambda: sdt.Model(Wiener(), "v = level"), "not a formula"),
        (lambda: sdt.Model(Wiener(), "v ~ level +"), "Formula"),
        (lambda: sdt.Model(Wiener(), v="level"), "pass a formula"),
        (lambda: sdt.Model(Wiener(), w=1.5), "between 0 and 1"),
        (lambda: sdt.Model(Wiener(), "v ~ rt"), "part of the response"),
        (lambda: sdt.Model(TwoStage(), "v ~ choice"), "part of the response"),
        (lambda: sdt.Model(Wiener(), "v ~ print(level)"), "cannot call print"),
        (lambda: sdt.Model(Wiener(), "v ~ np.exp(level)"), "cannot call"),
        (lambda: sdt.Model(Wiener(), "v ~ levl").fit(TRIALS), 'Did you mean "level"'),
        (lambda: sdt.Model(Wiener(), "v ~ log(level - 1)").fit(TRIALS), "not a finite number"),
        (lambda: sdt.Model(Wiener(), "v ~ (1 | level)").fit(TRIALS), "needs sample"),
        (lambda: sdt.Model(Wiener()).fit(TRIALS[:0]), "no rows"),
        (lambda: sdt.Model(Wiener()).fit(TRIALS, by="choice"), "response"),
        (lambda: sdt.Model(TwoStage()).fit(TRIALS), "needs confidence"),
        (lambda: sdt.Model(Wiener()).at(TRIALS, {"v": 1}), "params has no a"),
        (lambda: sdt.Model(Wiener()).at(TRIALS, VALUES | {"a": -1}), "above 0"),
        (lambda: sdt.Model(Wiener(), "v ~ level").at(TRIALS, VALUES | {"v": [1]}), "each of"),
        (lambda: sdt.Model(Wiener(), "v ~ (1 | level)").at(TRIALS, VALUES), r"v\|level"),
        (lambda: sdt.Model(Wiener(), priors={"sv": ("Normal", (0, 1))}).sample(TRIALS), "Nothing"),
        (
            lambda: sdt.Model(Wiener(), "v ~ (1 | rt0)").sample(TRIALS.assign(rt0=range(4))),
            "one obs",
        ),
    ],
)
def test_bad_input_gets_one_clear_message(call, message):
    with pytest.raises(sdt.InputError, match=message):
        call()


def test_a_factor_with_too_many_levels_is_refused():
    table = pd.DataFrame({"rt": 1.0, "choice": np.arange(50_000) % 2, "item": range(50_000)})
    with pytest.raises(sdt.InputError, match="50,000 levels"):
        sdt.Model(Wiener(), "v ~ C(item)").fit(table)


@pytest.mark.parametrize(
    ("formula", "value", "expected"),
    [
        ("a ~ 0 + C(level)", [1, 2], [1, 1, 2, 2]),
        ("a ~ 0 + C(level)", {2: 3, 1: 1}, [1, 1, 3, 3]),
        ("a ~ 0 + late", {"True": 3, "False": 1}, [1, 1, 3, 3]),
        ("a ~ level", 2, [2, 2, 2, 2]),
        ("a ~ level", [0, np.log(2)], [2, 2, 4, 4]),
        ("a ~ 0 + level", np.log(2), [2, 2, 4, 4]),
    ],
)
def test_values_reach_their_rows(formula, value, expected):
    design = TRIALS.assign(late=TRIALS["level"] > 1)
    scenario = sdt.Model(Wiener(), formula).at(design, VALUES | {"a": value})
    np.testing.assert_allclose(scenario.parameters()["a"], expected)


@pytest.mark.parametrize(
    "name", [n for n, x in vars(sdt.links).items() if type(x) is sdt.links.Link]
)
@given(st.lists(st.floats(-5, 5), min_size=1, max_size=6))
def test_links_keep_their_range_and_can_be_undone(name, numbers):
    link, numbers = getattr(sdt.links, name), np.array(numbers)
    natural = link.formula.to_natural(numbers)
    assert link.allows(natural)
    np.testing.assert_allclose(link.formula.from_natural(natural), numbers, atol=1e-8)
    np.testing.assert_allclose(
        link.search.to_natural(link.search.from_natural(natural)), natural, atol=1e-9
    )


def test_designs_cross_their_conditions():
    table = sdt.design(
        3, subjects=2, between="age", stimulus=[0, 1], age=["old", "young"], deadline=2
    )
    assert table.groupby(["subject", "stimulus"]).size().tolist() == [3] * 8
    assert (
        table.groupby("subject")["age"].unique().str.join("").tolist()
        == ["old"] * 2 + ["young"] * 2
    )
    drawn = sdt.design_like(TRIALS, trials=8, subjects=3)
    assert drawn.groupby(["subject", "rt"]).size().tolist() == [2] * 12
