import numpy as np

from sdtjax.numerics.polynomials import Piecewise, sin_pi


def test_sine_to_machine_precision():
    x = np.linspace(-0.5, 0.5, 1001)
    np.testing.assert_allclose(sin_pi(x), np.sin(np.pi * x), rtol=1e-15)


def test_pieces_interpolate_and_hold_their_ends():
    grid, x = Piecewise(-1.0, 3.0, pieces=4, order=12), np.linspace(-2, 4, 601)
    piece, local = grid.locate(x)
    got = grid.evaluate(grid.fit(np.exp(grid.nodes))[piece], local)
    np.testing.assert_allclose(got, np.exp(x.clip(-1, 3)), rtol=1e-11)
