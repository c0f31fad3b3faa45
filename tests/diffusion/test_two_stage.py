import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax.diffusion import two_stage_logpdf, wiener_logpdf
from sdtjax.errors import InputError
from tests.agreement import arguments, assert_derivatives, assert_log_densities, quick_jit

DECISION = {"v": 1.2, "a": 1.6, "w": 0.45, "t0": 0.25, "sv": 0.9}
SECOND = {"tau": 0.6, "lam": 0.4, "v_ratio": 0.7, "weight": 0.6, "svis": 0.8, "sigvis": 0.5}
CRITERIA = np.array([0.2, 0.9, 1.7])
RT, CHOICE, RATING = np.ix_([0.3, 0.8, 3.0], [0, 1], range(4))


@pytest.mark.parametrize("origin", ["middle", "start"])
@pytest.mark.parametrize("ranged", [False, True])
def test_reference(reference, origin, ranged):
    rows = reference("two_stage")
    rows = rows[(rows["origin"] == origin) & (rows[["sw", "st0"]].any(axis=1) == ranged)]
    given = arguments(rows, "rt choice rating v a w t0 tau sv sw st0 lam")
    criteria = rows[["c1", "c2", "c3"]].to_numpy()
    assert_log_densities(two_stage_logpdf(**given, criteria=criteria, origin=origin), rows)


def test_dynavite_reference(reference):
    rows = reference("dynavite")
    given = arguments(rows, "rt choice v a w t0 sv sw st0 tau lam weight muvis svis sigvis")
    criteria = rows[["lower", "upper"]].to_numpy()
    got = two_stage_logpdf(**given, rating=1, criteria=criteria, origin="start")
    assert_log_densities(got, rows, plain=1e-6)


def test_ratings_share_out_the_wiener_density():
    joint = two_stage_logpdf(RT, CHOICE, RATING, **DECISION, **SECOND, criteria=CRITERIA)
    expected = np.exp(wiener_logpdf(RT, CHOICE, **DECISION))
    np.testing.assert_allclose(np.exp(joint).sum(-1, keepdims=True), expected, rtol=1e-12)


def log_density(x, rt=RT, choice=CHOICE, rating=RATING):
    named = dict(zip(DECISION | SECOND, x[3:], strict=True))
    return two_stage_logpdf(rt, choice, rating, criteria=x[:3], **named).sum()


def packed(criteria=CRITERIA, **change):
    return np.array([*criteria, *(DECISION | SECOND | change).values()])


def test_derivatives():
    assert_derivatives(log_density, packed())


value_and_gradient = quick_jit(jax.value_and_grad(log_density))


@pytest.mark.parametrize(
    ("rt", "rating", "change"),
    [
        (0.25, 1, {}),
        (0.0, 1, {}),
        (1.0, 4, {}),
        (1.0, -1, {}),
        (1.0, 1, {"tau": -0.1}),
        (1.0, 1, {"criteria": [0.5, 0.5, 1.0]}),
        (1.0, 1, {"criteria": [0.9, 0.5, 1.0]}),
    ],
)
def test_the_impossible_has_no_density_and_a_finite_gradient(rt, rating, change):
    value, gradient = value_and_gradient(packed(**change), rt, 1, rating)
    assert value == -np.inf
    assert np.isfinite(gradient).all()


@given(
    log_t=st.floats(-12, 6),
    rating=st.integers(0, 3),
    lowest=st.floats(-50, 50),
    gap=st.floats(1e-6, 20),
    v=st.floats(-20, 20),
    sv=st.floats(0, 10),
    tau=st.floats(0, 100),
    lam=st.floats(0, 3),
    weight=st.floats(0, 1),
)
def test_the_possible_is_finite(log_t, rating, lowest, gap, v, sv, tau, lam, weight):
    x = packed(lowest + gap * np.arange(3), v=v, sv=sv, tau=tau, lam=lam, weight=weight)
    value, gradient = value_and_gradient(x, 0.25 + float(np.exp(log_t)), 1, rating)
    assert np.isfinite([value, *gradient]).all()


def test_criteria_broadcast_as_they_map():
    def one(criteria):
        return two_stage_logpdf(0.8, 1, 2, **DECISION, tau=0.5, criteria=criteria)

    criteria = CRITERIA + np.arange(4)[:, None] / 4
    np.testing.assert_allclose(one(criteria), quick_jit(jax.vmap(one))(criteria), rtol=1e-12)


def test_an_unknown_origin_is_refused():
    with pytest.raises(InputError, match='"middle" or "start"'):
        two_stage_logpdf(0.8, 1, 0, **DECISION, tau=0.5, criteria=CRITERIA, origin="zero")
