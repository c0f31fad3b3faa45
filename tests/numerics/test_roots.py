import jax.numpy as jnp
import numpy as np

from sdtjax.numerics.roots import increasing_root


def test_roots_where_newton_alone_diverges():
    roots = np.linspace(-9, 9, 37)

    def arctangent(x):
        return jnp.arctan(x - roots), 1 / (1 + (x - roots) ** 2)

    np.testing.assert_allclose(increasing_root(arctangent, np.zeros(37), 10.0), roots, atol=1e-10)
