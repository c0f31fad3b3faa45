"""2DSD with optional stopping: after the choice, evidence runs on until a marker stops it.

Markers are measured toward the chosen side from the middle, so the second stage starts at a / 2.
The drift factors out of the stopping density, and its mean given the first stage is closed form.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from sdtjax.diffusion import stopping
from sdtjax.diffusion.passage import Passage, drift_factor, drift_given_decision, log_density
from sdtjax.diffusion.process import Process, log_average
from sdtjax.diffusion.simulators import decide
from sdtjax.diffusion.stopping import GRID, NODE_TIMES, Markers
from sdtjax.errors import InputError
from sdtjax.numerics.rowwise import floats

# The sampler's envelope is flat on each of these cells of log time, and this far above its ends.
_CELLS = np.concatenate([np.linspace(-30, -9, 15)[:-1], np.linspace(-9, 6.5, 90)])
_LOG_MARGIN = 0.4
_BLOCK = 512


def marker_logpdf(
    rt: ArrayLike,
    choice: ArrayLike,
    rating: ArrayLike,
    confidence_rt: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    tj: ArrayLike,
    markers: ArrayLike,
    rates: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
) -> Array:
    """Joint log density of the choice, the rating, and both of their response times.

    K ascending `markers` (last axis) make ratings 0 to K - 1, and a / 2 lies between the outer
    two. Inner marker k stops the evidence at `rates[k - 1]` per unit of local time.
    `confidence_rt` runs from the choice, and includes the delay `tj`.
    """
    rt, choice, rating, confidence_rt, tj = floats(rt, choice, rating, confidence_rt, tj)
    process = Process.of(v, a, w, t0, sv, sw)
    return logpdf(rt, choice, rating, confidence_rt - tj, process, *_checked(markers, rates))


def marker_sample(
    key: Array,
    v: ArrayLike,
    a: ArrayLike,
    w: ArrayLike,
    t0: ArrayLike,
    tj: ArrayLike,
    markers: ArrayLike,
    rates: ArrayLike,
    sv: ArrayLike = 0,
    sw: ArrayLike = 0,
    shape: tuple[int, ...] = (),
) -> tuple[Array, Array, Array, Array]:
    """Draw (rt, choice, rating, confidence_rt) from `marker_logpdf`, with no time step."""
    process = Process.of(v, a, w, t0, sv, sw)
    shape = jnp.broadcast_shapes(shape, jnp.shape(tj))
    rt, choice, rating, s = sample(key, process, *_checked(markers, rates), shape)
    return rt, choice, rating, s + jnp.asarray(tj)


def _checked(markers: ArrayLike, rates: ArrayLike) -> tuple[Array, Array]:
    markers, rates = floats(markers, rates)
    if markers.ndim == 0 or rates.shape[-1:] != (markers.shape[-1] - 2,):
        raise InputError("K markers need K - 2 rates, one for each inner marker, on a last axis.")
    return markers, rates


def _from_start(a: Array, markers: Array, rates: Array) -> tuple[Markers, Array]:
    """The markers as seen from a / 2, with harmless ones where they are impossible."""
    places = markers - a[..., None] / 2
    possible = (places[..., 0] < 0) & (places[..., -1] > 0)
    possible &= (jnp.diff(places) >= 0).all(-1) & (rates >= 0).all(-1)
    harmless = np.linspace(-1, 1.1, places.shape[-1])
    places = jnp.where(possible[..., None], places, harmless)
    return Markers.of(places, jnp.where(possible[..., None], rates, 1.0)), possible


def _unscale(scaled: Array, s: Array, place: Array, decay: Array) -> Array:
    return scaled - place**2 / (2 * s) - decay * s - 0.5 * jnp.log(s)


@partial(jax.jit, static_argnames="tabulate")
def logpdf(
    rt: Array,
    choice: Array,
    rating: Array,
    s: Array,
    process: Process,
    markers: Array,
    rates: Array,
    tabulate: bool = False,
) -> Array:
    """With `tabulate`, for flat rows within a fit, the stopping density is interpolated."""
    seen, possible = _from_start(process.a, markers, rates)
    possible &= (s > 0) & (s < jnp.inf) & (rating >= 0) & (rating < markers.shape[-1])
    s, rating = jnp.where(possible, s, 1.0), jnp.where(possible, rating, 0.0)
    if tabulate:
        sets = stopping.distinct_sets(seen)
        decay, scaled = sets.decay, stopping.tabulated_density(s, rating, seen, sets)
    else:
        decay = stopping.slowest_decay(seen)
        scaled = stopping.log_scaled_density(s, rating, seen, decay)

    def log_joint(passage: Passage, stop: tuple[Array, Array]) -> Array:
        exponent, spread = drift_factor(*stop, *drift_given_decision(passage))
        return log_density(passage) + exponent - 0.5 * jnp.log(spread)

    place = seen.place(rating)
    value = log_average(log_joint, rt, choice, process, (s, place))
    return jnp.where(possible, value + _unscale(scaled, s, place, decay), -jnp.inf)


@partial(jax.jit, static_argnames="shape")
def sample(
    key: Array, process: Process, markers: Array, rates: Array, shape: tuple[int, ...] = ()
) -> tuple[Array, Array, Array, Array]:
    """Response time, choice, rating and stopping time. A start beyond the markers stops at once."""
    first, second = jax.random.split(key)
    seen, possible = _from_start(process.a, markers, rates)
    rt, choice, passage = decide(first, process, jnp.broadcast_shapes(shape, possible.shape))
    seen = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, rt.shape).ravel(), seen)
    rating, s = (each.reshape(rt.shape) for each in _stop(second, seen, passage.v.ravel()))
    outer = jnp.where(markers[..., 0] >= process.a / 2, 0, markers.shape[-1] - 1)
    return rt, choice, jnp.where(possible, rating, outer), jnp.where(possible, s, 0.0)


def _stop(key: Array, markers: Markers, drift: Array) -> tuple[Array, Array]:
    """Each row's rating and stopping time, in blocks of rows that share a set of markers."""
    rows, sets = len(drift), stopping.distinct_sets(markers)
    width = min(rows, _BLOCK)
    order, keys = jnp.argsort(sets.of_row), jax.random.split(key, rows)
    ratings = jnp.arange(len(markers.places), dtype=float)[:, None, None]

    def block(state: tuple) -> tuple:
        start, known, table, rating, s = state
        chosen = order.at[start + np.arange(width)].get(mode="clip")
        row, current = chosen[0], sets.of_row[chosen[0]]
        own, decay = stopping.take(markers, row), sets.decay[row]
        table = jax.lax.cond(
            current == known,
            lambda: table,
            lambda: GRID.fit(
                stopping.log_scaled_density(1 / decay * NODE_TIMES, ratings, own, decay)
            ),
        )
        draw = partial(_draw, table, jnp.stack(own.places), decay)
        drawn, member = jax.vmap(draw)(keys[chosen], drift[chosen]), sets.of_row[chosen] == current
        target = jnp.where(member, chosen, rows)
        rating = rating.at[target].set(drawn[0], mode="drop")
        s = s.at[target].set(drawn[1], mode="drop")
        return start + member.sum(), current, table, rating, s

    table = jnp.zeros((len(ratings), *GRID.nodes.shape))
    state = (0, jnp.asarray(-1, sets.of_row.dtype), table, jnp.zeros(rows, int), jnp.zeros(rows))
    return jax.lax.while_loop(lambda state: state[0] < rows, block, state)[3:]


def _draw(table: Array, places: Array, decay: Array, key: Array, drift: Array) -> tuple[Array, ...]:
    """One trial's rating and stopping time, by rejection under a stepped envelope in log time."""

    def log_target(rating: Array, log_s: Array) -> Array:
        piece, local = stopping.locate(log_s + jnp.log(decay))
        scaled = GRID.evaluate(table[rating, piece], local)
        s, place = jnp.exp(log_s), places[rating]
        return _unscale(scaled, s, place, decay) + log_s + drift * (place - drift * s / 2)

    ends = log_target(jnp.arange(len(places))[:, None], jnp.asarray(_CELLS))
    envelope = jnp.maximum(ends[:, :-1], ends[:, 1:]) + _LOG_MARGIN
    widths = jnp.diff(_CELLS)
    mass = jnp.cumsum(jnp.exp(envelope - envelope.max()) * widths)

    def propose(state: tuple) -> tuple:
        key, use = jax.random.split(state[0])
        which, where, accept = jax.random.uniform(use, (3,))
        rating, cell = jnp.divmod(jnp.searchsorted(mass, which * mass[-1]), len(widths))
        log_s = jnp.asarray(_CELLS)[cell] + where * widths[cell]
        rejected = jnp.log(accept) > log_target(rating, log_s) - envelope[rating, cell]
        return key, rejected, rating.astype(int), jnp.exp(log_s)

    first: tuple = (key, True, 0, 0.0)
    return jax.lax.while_loop(lambda state: state[1], propose, first)[2:]
