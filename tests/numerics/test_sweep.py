import jax
import numpy as np
import pytest

from sdtjax.numerics.sweep import solve, sweep


@pytest.mark.parametrize("run", [lambda function: function, jax.jit], ids=["numpy", "jax"])
def test_a_singular_matrix_is_inverted_where_it_can_be(run):
    columns = np.random.default_rng(0).normal(size=(50, 4)) / 7
    columns[:, 2] = columns[:, 0] - columns[:, 1]
    matrix = columns.T @ columns
    taken, inverse, flat = run(sweep)(matrix, np.ones(4, bool), 1e-9)
    assert taken.tolist() == [True, True, False, True]
    kept = np.ix_([0, 1, 3], [0, 1, 3])
    np.testing.assert_allclose(inverse[kept], np.linalg.inv(matrix[kept]))
    np.testing.assert_allclose(flat[:, 2], [-1, 1, 1, 0], atol=1e-12)
    vector = matrix @ np.arange(4.0)
    np.testing.assert_allclose(matrix @ run(solve)(matrix, vector), vector)
