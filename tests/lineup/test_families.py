"""Each family and option, against witnesses who follow the rule one by one."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from sdtjax import InputError, Model, lineup
from sdtjax.lineup import Ensemble, Independent, Integration, Mixed, Ratings, Sequential
from tests.lineup.witnesses import CRITERIA, assert_expected, counts, lineups, showups

TRUTH = {"mu": 1.4, "sigma": 0.8, "criteria": CRITERIA}
FACES = np.arange(1, 7)
RULES = {"independent": Independent(), "ensemble": Ensemble(), "integration": Integration()}


def assert_recovers(fit, truth):
    assert fit.converged
    assert np.abs((fit.params["estimate"] - truth) / fit.params["se"]).max() < 3.5


@pytest.mark.parametrize("rule", RULES)
def test_simultaneous_rules_with_mixed_sizes_and_some_innocent_suspects(rule):
    options = {"mu_innocent": 0.5} | ({} if rule == "ensemble" else {"rho": 0.3})
    fair = {**options, "mu_innocent": 0}
    data = pd.concat(
        [
            *(lineups(rule, size, designated=True, **options) for size in (1, 2, 8)),
            lineups(rule, 30, **fair),
        ]
    )
    assert_expected(Model(RULES[rule]).at(data, TRUTH | options), data, ["size"])


@pytest.mark.parametrize("stop", [0, 1, 2])
def test_sequential_with_mixed_sizes_and_a_stopping_rating(stop):
    data = pd.concat(lineups("sequential", size, stop=stop) for size in (1, 3, 6))
    scenario = Model(Sequential(stop)).at(data, TRUTH)
    assert_expected(scenario, data, ["size", "position", "picked"])


def test_every_parameter_may_follow_the_face():
    by_face = {
        "mu": np.where(FACES > 1, 1.7, 1.0),
        "sigma": np.where(FACES > 1, 1.2, 0.7),
        "mu_innocent": np.where(FACES > 1, 0.2, 0.6),
    }
    shift = np.array([0, 0.3, -0.2, 0.1, 0.4, -0.3])
    data = lineups("sequential", designated=True, criteria=CRITERIA + shift[:, None], **by_face)
    model = Model(Sequential(), *(f"{n} ~ 0 + C(face > 1)" for n in by_face), "shift ~ C(face)")
    fit = model.fit(data)
    assert_recovers(fit, [1.0, 1.7, 0.7, 1.2, *CRITERIA, *shift[1:], 0.6, 0.2])
    assert_expected(fit, data, ["position", "picked"])


def test_criteria_may_be_free_at_each_face():
    criteria = np.sort(np.random.default_rng(0).uniform(0.5, 2.5, (6, 3)))
    data = lineups("sequential", criteria=criteria)
    model = Model(Sequential(), "criteria ~ 0 + C(face)")
    assert_expected(model.at(data, TRUTH | {"criteria": criteria}), data, ["position", "picked"])


@pytest.mark.parametrize("rule", ["sequential", "independent"])
def test_an_unfair_lineup_needs_no_designated_suspect(rule):
    data = lineups(rule, mu_innocent=1.0)
    scenario = Model(RULES.get(rule, Sequential()), mu_innocent=1.0).at(data, TRUTH)
    assert_expected(scenario, data, ["position", "picked"] * (rule == "sequential"))


@pytest.mark.parametrize(
    "unknown", [["position"], ["picked"], ["confidence"], ["position", "picked", "confidence"]]
)
def test_what_a_row_does_not_record_is_summed_over(unknown):
    whole = lineup.read(lineups("sequential"))
    scenario = Model(Sequential()).at(whole, TRUTH)
    cells = scenario.expected()
    known = ["target_present", "response", "position", "picked", "confidence"]
    known = [name for name in known if name not in unknown]
    # Positions are equally likely, which the simulated design holds to exactly.
    design = [name for name in known if name in ("target_present", "position")]
    cells["p"] = cells["count"] / cells.groupby(design, dropna=False)["count"].transform("sum")
    summed = cells.groupby(known, dropna=False, as_index=False)["p"].sum()
    rows = summed.assign(size=6, **dict.fromkeys(unknown, np.nan))
    assert_allclose(np.exp(scenario.log_prob(rows)), rows["p"], rtol=1e-10)


def test_ratings_grade_or_pool_their_rejections():
    criteria = np.array([-0.6, 0.1, 0.7, 1.3, 2.1])
    data = showups(criteria)
    graded = Model(Ratings()).fit(data)
    assert_recovers(graded, [1.4, 0.8, *criteria])
    assert_expected(graded, data)
    data["confidence"] = data["confidence"].where(data["response"] == "suspect")
    assert_expected(Model(Ratings("pooled")).at(showups(criteria), TRUTH), data)


def test_mixed_gives_each_row_its_own_rule():
    data = pd.concat(
        [
            lineups("sequential", stop=1).assign(procedure="seq"),
            lineups("sequential", 1, mu=1.0).assign(procedure="showup"),
            lineups("ensemble", 4, mu=1.8).assign(procedure="sim"),
        ]
    )
    rules = {"seq": Sequential(stop=1), "showup": Ratings(), "sim": "ensemble"}
    model = Model(Mixed("procedure", rules), "mu ~ 0 + procedure")
    scenario = model.at(data, TRUTH | {"mu": [1.4, 1.0, 1.8]})
    assert_expected(scenario, data, ["procedure", "position", "picked"])
    assert scenario.plot()[0].get_legend().get_title().get_text() == "procedure"
    plt.close()


@pytest.mark.parametrize(
    ("family", "size", "criteria"),
    [
        (Sequential(), 6, CRITERIA),
        (Ratings(), 1, [-0.5, 0.0, 0.5]),
        (Ratings(), 1, [0.0, 0.5]),
    ],
)
def test_a_design_simulates_what_it_expects(family, size, criteria):
    design = pd.DataFrame(
        {"target_present": [1, 1, 0], "position": [1, size, None], "size": size, "count": 9000}
    )
    scenario = Model(family).at(design, TRUTH | {"criteria": criteria})
    data = scenario.simulate(seed=1)
    assert len(data) == 27_000
    assert_expected(scenario, data, [name for name in ("position", "picked") if name in data])
    assert np.isfinite(scenario.log_prob(data)).all()


def test_counts_and_rows_give_one_fit():
    table = counts()
    rows = table.loc[table.index.repeat(table["count"])].drop(columns="count")
    first, second = (Model(Independent()).fit(each) for each in (table, rows))
    pd.testing.assert_frame_equal(first.params, second.params)
    assert first.log_prob().sum() == pytest.approx(second.stats["loglik"][0])


def yes_no(hits, false_alarms):
    return counts([hits], [], [false_alarms], size=1, innocent="suspect")


def test_one_bin_gives_the_textbook_d_prime_or_says_that_sigma_is_open():
    fit = Model(Ratings(), sigma=1).fit(yes_no(80, 30))
    assert_allclose(fit.params["estimate"], [norm.ppf(0.8) - norm.ppf(0.3), norm.isf(0.3)], 1e-4)
    free = Model(Ratings()).fit(yes_no(80, 30))
    assert free.params["status"].tolist() == ["unidentified", "unidentified", "ok"]


def test_an_empty_cell_is_fitted_and_an_unused_rating_is_no_parameter():
    one_cell = Model(Independent()).fit(counts(fillers=(6, 3, 0)))
    assert (one_cell.params["status"] == "ok").all()
    unused = Model(Independent()).fit(counts((10, 0, 30), (6, 0, 1), (24, 0, 6)))
    assert unused.converged
    assert unused.stats["k"][0] == 4


@pytest.mark.parametrize(
    ("model", "table", "parameter"),
    [
        (Model(Ratings(), sigma=1), yes_no(100, 30), "mu"),
        (Model(Ratings(), sigma=1), yes_no(80, 0), "criteria"),
        (Model(Independent()), counts(designated=True), "mu_innocent"),
    ],
)
def test_a_rate_of_0_or_1_gets_no_standard_error(model, table, parameter):
    fit = model.fit(table)
    row = fit.params.set_index("parameter").loc[parameter]
    assert row["status"] != "ok"
    assert np.isnan(row["se"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Model(Ratings()).fit(counts()), "one face at a time"),
        (lambda: Model(Sequential(stop=3)).fit(counts()), "from 0 to 2"),
        (lambda: Model(Ensemble(), rho=0.2), 'no parameter "rho"'),
        (lambda: Mixed("kind", {"a": "ensembel"}), 'Did you mean "ensemble"'),
        (lambda: Mixed("kind", [Sequential()]), "a rule for each label"),
        (lambda: Mixed("kind", {"a": Sequential(), "b": Sequential(1)}), "share one stop"),
        (lambda: Model(Mixed("kind", {"a": "ensemble"})).fit(counts()), 'no column "kind"'),
        (lambda: Model(Mixed("kind", {"a": "ensemble"})).fit(counts(kind="b")), "no rule for"),
        (lambda: Model(Mixed("kind", {"a": "ratings"})).fit(counts(kind="a")), "one face at a"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
