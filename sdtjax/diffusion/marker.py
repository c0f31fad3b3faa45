"""2DSD with optional stopping: after the choice, evidence runs on until a marker stops it.

Markers are measured toward the chosen side from the middle, so the second stage starts at a / 2.
The drift factors out of the stopping density, and its mean given the first stage is closed form.
"""

from functools import partial
from typing import NamedTuple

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
    order = jnp.argsort(sets.of_row)

    def block(state: tuple) -> tuple:
        start, known, table, rating, s = state
        chosen = order.at[start + np.arange(width)].get(mode="clip")
        row, current = chosen[0], sets.of_row[chosen[0]]
        table = jax.lax.cond(current == known, lambda: table, lambda: tabulate(row))
        drawn = _draw(table, jax.random.fold_in(key, start), drift[chosen])
        member = sets.of_row[chosen] == current
        target = jnp.where(member, chosen, rows)
        rating = rating.at[target].set(drawn[0], mode="drop")
        s = s.at[target].set(drawn[1], mode="drop")
        return start + member.sum(), current, table, rating, s

    def tabulate(row: Array) -> _Table:
        return _Table.of(stopping.take(markers, row), sets.decay[row])

    table = jax.tree.map(jnp.zeros_like, jax.eval_shape(tabulate, order[0]))
    state = (0, jnp.asarray(-1, sets.of_row.dtype), table, jnp.zeros(rows, int), jnp.zeros(rows))
    return jax.lax.while_loop(lambda state: state[0] < rows, block, state)[3:]


class _Table(NamedTuple):
    """The driftless density of the rating and the log stopping time, for one set of markers."""

    coefficients: Array
    places: Array
    decay: Array
    at_cells: Array  # its log, at the ends of the envelope's cells

    @classmethod
    def of(cls, markers: Markers, decay: Array) -> "_Table":
        ratings, s = jnp.arange(len(markers.places))[:, None], 1 / decay * NODE_TIMES
        scaled = stopping.log_scaled_density(s, ratings[..., None] + 0.0, markers, decay)
        table = cls(GRID.fit(scaled), jnp.stack(markers.places), decay, jnp.zeros(()))
        return table._replace(at_cells=table.log_density(ratings, jnp.asarray(_CELLS)))

    def log_density(self, rating: Array, log_s: Array) -> Array:
        piece, local = stopping.locate(log_s + jnp.log(self.decay))
        scaled = GRID.evaluate(self.coefficients[rating, piece], local)
        return _unscale(scaled, jnp.exp(log_s), self.places[rating], self.decay) + log_s


def _draw(table: _Table, key: Array, drift: Array) -> tuple[Array, ...]:
    """Each trial's rating and stopping time, by rejection under a stepped envelope in log time."""

    def tilt(place: Array, s: Array) -> Array:
        return drift * (place - drift * s / 2)

    def envelope(rating: Array, cell: Array) -> Array:
        left, right = (
            table.at_cells[rating, end] + tilt(table.places[rating], times[end])
            for end in (cell, cell + 1)
        )
        return jnp.maximum(left, right) + _LOG_MARGIN

    def add(total: Array, index: Array) -> tuple[Array, Array]:
        rating, cell = jnp.divmod(index, len(widths))
        total += jnp.exp(envelope(rating, cell)) * widths[cell]
        return total, total

    times, widths = jnp.exp(_CELLS), jnp.diff(_CELLS)
    cells = jnp.arange(len(table.places) * len(widths))
    mass = jax.lax.scan(add, jnp.zeros_like(drift), cells)[1].T  # cumsum is several times slower

    def propose(state: tuple) -> tuple:
        key, waiting, *kept = state
        key, use = jax.random.split(key)
        which, where, accept = jax.random.uniform(use, (3, len(drift)))
        index = jax.vmap(jnp.searchsorted)(mass, which * mass[:, -1])
        rating, cell = jnp.divmod(index, len(widths))
        log_s = jnp.asarray(_CELLS)[cell] + where * widths[cell]
        s = jnp.exp(log_s)
        log_target = table.log_density(rating, log_s) + tilt(table.places[rating], s)
        rejected = jnp.log(accept) > log_target - envelope(rating, cell)
        rating, s = jnp.where(waiting, rating, kept[0]), jnp.where(waiting, s, kept[1])
        return key, waiting & rejected, rating, s

    first: tuple = (key, jnp.ones(len(drift), bool), jnp.zeros(len(drift), int), drift)
    return jax.lax.while_loop(lambda state: state[1].any(), propose, first)[2:]
