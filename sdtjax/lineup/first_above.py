"""The sequential lineup: faces are judged one at a time, and the first yes is the ID."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from sdtjax.lineup.outcomes import Outcomes
from sdtjax.numerics.normal import TINY, masses
from sdtjax.numerics.rowwise import floats


def sequential(
    mu: ArrayLike, sigma: ArrayLike, criteria: ArrayLike, size: int, position: ArrayLike
) -> Outcomes:
    """Outcomes when fillers are N(0, 1) and the suspect, at `position` from 1, is N(mu, sigma).

    K ascending `criteria` (last axis) make K ratings of an ID; a face below the first is passed.
    """
    return _sequential(*floats(mu, sigma, criteria, position), size)


def face_answers(mu: Array, sigma: Array, criteria: Array) -> Array:
    """P(no), then P(yes with each rating), for one face with normal memory strength."""
    return masses((criteria - mu[..., None]) / sigma[..., None])


def first_above(answers: Array, stop: int = 0) -> tuple[Array, Array]:
    """P(face i is the ID, with rating k) as [..., faces, K], and P(reject).

    `answers` [..., faces, 1 + K] holds each face's P(no) and P(yes with rating k), from any model
    of one face. A yes rated below `stop` is tentative: the lineup goes on, and the first such yes
    is the ID only if no face stops it.
    """
    faces = answers.shape[-2]
    earlier = np.tri(faces, k=-1)

    def product(probabilities: Array, over: np.ndarray) -> Array:
        # In logs, since a cumulative product is slow to differentiate.
        logs = jnp.log(jnp.maximum(probabilities, TINY))
        return jnp.exp(jnp.sum(over * logs[..., None, :], axis=-1))

    no, yes = answers[..., 0], answers[..., 1:]
    reached = product(no, earlier)
    reject = reached[..., -1] * no[..., -1]
    if stop == 0:
        return reached[..., None] * yes, reject
    goes_on = no + yes[..., :stop].sum(axis=-1)
    stands, stops = reached * product(goes_on, earlier.T), product(goes_on, earlier)
    tentative = np.arange(yes.shape[-1]) < stop
    return jnp.where(tentative, stands[..., None], stops[..., None]) * yes, reject


@partial(jax.jit, static_argnames="size")
def _sequential(mu: Array, sigma: Array, criteria: Array, position: Array, size: int) -> Outcomes:
    is_suspect = (position[..., None] == np.arange(1, size + 1))[..., None]
    suspect = face_answers(mu, sigma, criteria)[..., None, :]
    picks, reject = first_above(jnp.where(is_suspect, suspect, masses(criteria)[..., None, :]))
    return Outcomes((picks * is_suspect).sum(-2), (picks * ~is_suspect).sum(-2), reject)
