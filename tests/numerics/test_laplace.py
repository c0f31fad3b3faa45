import jax
import numpy as np

from sdtjax.numerics.laplace import log_scaled_inverse


def test_first_passage_through_one_boundary():
    """exp(-d q) is the transform of d exp(-d^2 / 2s) / sqrt(2 pi s^3)."""
    s, distance = np.geomspace(1e-3, 30, 40), 0.8
    got = jax.jit(lambda s: log_scaled_inverse(lambda q: 1.0, s, distance, 0.0))(s)
    np.testing.assert_allclose(got, np.log(distance / np.sqrt(2 * np.pi) / s), atol=1e-8)
