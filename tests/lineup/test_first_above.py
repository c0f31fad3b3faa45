import jax
import numpy as np
import pytest

from sdtjax.lineup.first_above import first_above
from tests.agreement import assert_counts


@pytest.mark.parametrize("stop", [0, 1, 2, 3])
def test_any_faces_and_stopping_rating_against_simulated_witnesses(stop):
    rng = np.random.default_rng(stop)
    answers = rng.dirichlet([8, 2, 1, 1], size=5)
    said = np.stack([rng.choice(4, 100_000, p=face) for face in answers], axis=1)
    stopped = (said > stop).any(axis=1)
    face = np.where(stopped, (said > stop).argmax(axis=1), (said > 0).argmax(axis=1))
    rating = said[np.arange(len(said)), face] - 1
    counts = np.bincount(np.where(rating < 0, 15, 3 * face + rating), minlength=16)
    assert_counts(counts, np.append(*jax.jit(first_above, static_argnums=1)(answers, stop)))


def test_a_face_that_is_always_picked_hides_the_rest():
    answers = np.array([[0.5, 0.5], [0.0, 1.0], [0.5, 0.5]])
    picks, reject = jax.jit(first_above)(answers)
    assert [*picks[:, 0], reject] == pytest.approx([0.5, 0.5, 0, 0])
    assert np.isfinite(jax.jit(jax.jacobian(first_above))(answers)[0]).all()
