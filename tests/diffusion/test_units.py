import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sdtjax as sdt
from sdtjax.errors import InputError

from_units, to_units = sdt.diffusion.from_units, sdt.diffusion.to_units

RT, CHOICE = np.array([0.45, 0.9, 1.6]), np.array([1, 0, 1])
HDDM = {"v": 1.2, "a": 1.6, "z": 0.42, "t": 0.31, "sv": 0.8, "sz": 0.2, "st": 0.12}
DYNCONFIR = {"v": 1.2, "a": 1.6, "z": 0.42, "t0": 0.25, "sv": 0.8, "sz": 0.2, "st0": 0.12}
DYNCONFIR |= {"tau": 0.6, "lambda": 0.4, "theta1": 0.5, "theta2": 1.1}


# The expected log densities are what hddm-wfpt 0.1.7, HSSM 0.5 and dynConfiR 1.1.1 return.
@pytest.mark.parametrize(("system", "theirs"), [("hddm", HDDM), ("HSSM", HDDM | {"a": 0.8})])
def test_densities_of_hddm_and_hssm(system, theirs):
    got = sdt.diffusion.wiener_logpdf(RT, CHOICE, **from_units(theirs, system))
    assert got == pytest.approx(np.array([-0.02458208, -1.89304722, -2.37422010]), abs=1e-5)


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"d": 0}, [-2.2738724, -3.3208105, -3.5849275]),
        ({"w": 0.7, "svis": 0.6, "sigvis": 0.3}, [-1.9966699, -2.9158108, -3.7122811]),
    ],
)
def test_densities_of_dynconfir(extra, expected):
    ours = from_units(DYNCONFIR | extra, "dynConfiR")
    got = sdt.diffusion.two_stage_logpdf(RT, CHOICE, 1, **ours)
    assert got == pytest.approx(np.array(expected), abs=1e-5)


def test_the_papers_units():
    ours = {"v": 1.5, "a": 2, "w": 0.6, "sw": 0.2, "sv": 0.8, "t0": 0.3, "criteria": 1.0}
    expected = {"nu": 0.15, "theta": 0.1, "z": 0.02, "s_z": 0.04, "eta": 0.08, "t_ed": 0.3}
    assert to_units(ours, "paper") == pytest.approx(expected | {"criteria": 0.1})


@given(
    system=st.sampled_from(["paper", "hddm", "hssm", "dynconfir"]),
    values=st.lists(st.floats(0.05, 0.95), min_size=7, max_size=7),
)
def test_there_and_back(system, values):
    ours = dict(zip(["v", "a", "w", "t0", "sv", "sw", "st0"], values, strict=True))
    assert from_units(to_units(ours, system), system) == pytest.approx(ours)


def test_another_noise_and_numbered_parameters():
    theirs = {"v1": 0.1, "v2": 0.3, "a": 0.2, "s": 0.1, "thetaLower1": 0.1, "thetaUpper1": 0.2}
    ours = from_units(theirs, "dynconfir")
    assert ours["v"] == pytest.approx([1, 3])
    assert ours["criteria"] == pytest.approx(np.array([[1], [2]]))
    assert (ours["a"], ours["origin"]) == (2, "start")


def test_criteria_cross_origins_only_where_those_agree():
    ours = {"a": 1, "criteria": [0.5, 1]}
    assert to_units(ours, "dynconfir")["theta"].tolist() == [0.5, 1]
    with pytest.raises(InputError, match='origin="start"'):
        to_units(ours | {"sw": 0.2}, "dynconfir")


@pytest.mark.parametrize(
    ("convert", "params", "system", "message"),
    [
        (to_units, {"v": 1}, "hdmm", 'Did you mean "hddm"'),
        (to_units, {"v_ratio": 0.5}, "dynconfir", "unless it is 1"),
        (to_units, {"w": 0.4}, "paper", 'needs "a"'),
        (to_units, {"v": "fast"}, "hddm", "must be numbers"),
        (from_units, {"z": 0.01}, "paper", 'needs "theta"'),
        (from_units, {"d": 0.1}, "dynconfir", "unless it is 0"),
        (from_units, {"t0": 0.3}, "hddm", 'cannot convert "t0"'),
    ],
)
def test_refusals(convert, params, system, message):
    with pytest.raises(InputError, match=message):
        convert(params, system)
