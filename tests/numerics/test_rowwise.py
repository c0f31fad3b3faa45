import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sdtjax.numerics.rowwise import is_zero, rowwise

X, Y = np.linspace(0, 1, 37)[:, None], np.array([0.5, 2.0])


@pytest.mark.parametrize("only", [None, X * Y > 0.7, np.array(False)])
def test_blocks_change_neither_values_nor_gradients(only):
    def total(x, y):
        values = rowwise(lambda rows: jnp.exp(rows[0] * rows[1]), (x, y), 4096, only)
        return values.sum(), values

    (by_x, by_y), values = jax.jit(jax.grad(total, (0, 1), has_aux=True))(X, Y)
    expected = np.exp(X * Y) * (True if only is None else only)
    np.testing.assert_allclose(values, expected)
    np.testing.assert_allclose(by_x, (expected * Y).sum(1, keepdims=True))
    np.testing.assert_allclose(by_y, (expected * X).sum(0))


def test_no_rows():
    assert rowwise(jnp.exp, np.zeros((0, 3)), 100).shape == (0, 3)


def test_a_traced_zero_is_not_known_to_be_one():
    assert is_zero(np.zeros(3))
    assert not is_zero(np.array([0, 0.1]))
    assert not jax.jit(is_zero)(0.0)
