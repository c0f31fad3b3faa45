import jax
import numpy as np
import pytest

from sdtjax.numerics import complexes

Z = np.linspace(-20, 20, 41)[:, None] + 1j * np.geomspace(1e-6, 60, 50)


@pytest.mark.parametrize(
    ("name", "slope"),
    [("exp", np.exp(Z)), ("reciprocal", -1 / Z**2), ("sqrt", 0.5 / np.sqrt(Z))],
    ids=["exp", "reciprocal", "sqrt"],
)
def test_values_and_derivatives_against_numpy(name, slope):
    got = jax.jit(lambda z: jax.jvp(getattr(complexes, name), (z,), (z * 0 + 1,)))(Z)
    np.testing.assert_allclose(got, [getattr(np, name)(Z), slope], rtol=1e-13)
