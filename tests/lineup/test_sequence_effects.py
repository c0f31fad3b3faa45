import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sdtjax import InputError, datasets, lineup
from tests.lineup.witnesses import faces_from, normal_faces


def test_only_faces_up_to_the_first_id_have_a_before_and_after():
    signed = [[-10, 50, -40, -1], [-20, 60, -90, 5], [-30, -5, -35, 7], [-40, -5, -20, 7], [9] * 4]
    result = lineup.before_after(faces_from(signed, [2] * 5))
    assert result.table[["n", "before", "after"]].to_numpy().tolist() == [
        [2, -15, -65],
        [2, -35, -27.5],
    ]
    expected = stats.ttest_ind([-30, -70], [-5, 20])
    assert_allclose(result.tests.loc[0, ["t", "p"]].tolist(), [expected.statistic, expected.pvalue])


def test_times_have_paired_tests():
    times = np.random.default_rng(0).gamma(4, [1.5, 1, 1], size=(60, 3))
    result = lineup.times_by_position(normal_faces(60, size=3).assign(rt=times.ravel()))
    absent = times[::2]
    assert_allclose(result.table["median"][:3], np.median(absent, axis=0))
    expected = stats.ttest_rel(absent[:, 0], absent[:, 2])
    assert_allclose(result.tests.loc[1, ["t", "p"]].tolist(), [expected.statistic, expected.pvalue])


def test_times_of_first_ids():
    faces = faces_from([[5, 5], [-5, 5], [5, 5]], [0, 2, 2]).assign(rt=[1, 2, 3, 4, 5, 6])
    table = lineup.times_by_position(faces, answers="first_id").table
    assert table[["target", "face", "median"]].to_numpy().tolist() == [
        ["absent", 1, 1],
        ["present", 2, 4],
    ]
    with pytest.raises(InputError, match="rt="):
        lineup.times_by_position(faces.drop(columns="rt"))


def test_wilsons_first_face_takes_longer_than_the_sixth(data):
    tests = lineup.times_by_position(datasets.load("wilson2019_exp1")).tests
    sixth = tests[tests["test"] == "face 1 - face 6"]
    assert sixth["df"].tolist() == [3171, 3187]
    assert_allclose(sixth["t"], [20.80, 9.85], atol=0.006)
