"""When and where driftless evidence stops among markers.

The evidence starts at 0 among K ascending markers. The outer two stop it, and each inner one does
at its rate per unit of local time. The Laplace transform of stopping at a marker is a Green's
function, built from the two solutions of u'' = q^2 u that vanish at the outer markers and whose
slopes jump by 2 rate u at each inner one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from sdtjax.numerics import complexes, laplace
from sdtjax.numerics.distinct import distinct
from sdtjax.numerics.polynomials import Piecewise, horner
from sdtjax.numerics.rowwise import rowwise, value_and_partials

# Tables run over log(s * decay), with nodes densest where the slowest mode takes over.
_DENSEST, _SPREAD = 1.2, 1.5
_FIRST, _LAST = np.arcsinh((np.log([1e-5, 300]) - _DENSEST) / _SPREAD)
GRID = Piecewise(_FIRST, _LAST, pieces=8, order=11)
NODE_TIMES = np.exp(_DENSEST + _SPREAD * np.sinh(GRID.nodes))  # in units of 1 / decay


class Markers(NamedTuple):
    """One array of trials for each marker: tuples keep every leaf elementwise."""

    places: tuple[Array, ...]  # K, measured from the start
    rates: tuple[Array, ...]  # K - 2

    @classmethod
    def of(cls, places: Array, rates: Array) -> "Markers":
        return cls(tuple(jnp.moveaxis(places, -1, 0)), tuple(jnp.moveaxis(rates, -1, 0)))

    def place(self, rating: Array) -> Array:
        return sum(
            (jnp.where(rating == k, x, 0.0) for k, x in enumerate(self.places)), jnp.zeros(())
        )


def slowest_decay(markers: Markers, only: Array | None = None) -> Array:
    """The rate at which the chance of still running finally falls. It need not be exact."""

    def from_below(markers: Markers) -> Array:
        places = jnp.stack(markers.places)
        lengths, width = jnp.diff(places, axis=0), places[-1] - places[0]
        rates = jnp.stack([jnp.zeros_like(width), *markers.rates])

        def wronskian(decay: Array) -> Array:
            q = 1j * jnp.sqrt(2 * decay)
            end = _solution(
                complexes.exp(q * (-2 * lengths)), rates, q, np.zeros(len(rates), bool)
            )[0]
            return (end * complexes.exp(q * width)).real

        def newton(state: tuple[Array, Array]) -> tuple[Array, Array]:
            # All of its roots are real, so Newton's method rises steadily to the first.
            decay = state[0]
            value, slope = jax.jvp(wronskian, (decay,), (jnp.ones_like(decay),))
            step = jnp.fmax(-value / slope, 0)
            return decay + step, jnp.any(step > 1e-7 * decay)

        below = 4.9 / width**2, jnp.array(True)
        return jax.lax.while_loop(lambda state: state[1], newton, below)[0]

    return rowwise(from_below, jax.lax.stop_gradient(markers), 1024, only)


def log_scaled_density(
    s: Array, rating: Array, markers: Markers, decay: Array, only: Array | None = None
) -> Array:
    """log(g(s) sqrt(s)) + place^2 / 2s + decay s, for the density g of stopping at `rating`."""
    cost = 4 * laplace.NODES * len(markers.places)
    return rowwise(lambda rows: _invert(*rows), (s, rating, markers, decay), cost, only)


def _invert(s: Array, rating: Array, markers: Markers, decay: Array) -> Array:
    count, zero = len(markers.places), jnp.zeros_like(s)
    start = sum(place < 0 for place in markers.places)
    target = rating + (rating >= start)

    def with_start(values: tuple[Array, ...]) -> Array:
        """The start joins the markers, as one that never stops the evidence."""
        index = np.arange(count + 1)[:, None]
        before, after = jnp.stack([*values, zero]), jnp.stack([zero, *values])
        return jnp.where(index < start, before, jnp.where(index > start, after, 0.0))

    lengths = jnp.diff(with_start(markers.places), axis=0)
    rates = with_start((zero, *markers.rates, zero))
    inner = [jnp.where(rating == k, 2 * rate, 0.0) for k, rate in enumerate(markers.rates, 1)]
    strength = sum(inner, (rating == 0) + (rating == count - 1) + 0.0)

    # One solution runs up to the lower of the start and the target, and one down to the higher.
    segment = np.arange(count)[:, None]
    first, last = segment + 1 == jnp.minimum(start, target), segment == jnp.maximum(start, target)

    def transform(q: Array) -> Array:
        fades = complexes.exp(q * (-2 * lengths[:, None]))
        wronskian, from_first = _solution(fades, rates[:-1], q, first)
        _, from_last = _solution(fades, rates[1:], q, last, reverse=True)
        return from_first * from_last * complexes.reciprocal(wronskian) * strength

    place = markers.place(rating)
    return laplace.log_scaled_inverse(transform, s, jnp.where(place < 0, -place, place), decay)


def _solution(
    fades: Array, rates: Array, q: Array, wanted: ArrayLike, reverse: bool = False
) -> tuple[Array, Array]:
    """u exp(-q x) after all segments, and after the `wanted` one (or 1), from u = 0 and u' = 1.

    A segment begins at a marker with its rate, and `fades` holds exp(-2 q length).
    """
    inverse = complexes.reciprocal(q)

    def cross(state: tuple, segment: tuple) -> tuple[tuple, None]:
        (value, slope, kept), (fade, rate, keep) = state, segment
        slope += value * inverse * (2 * rate)
        rising, falling = (value + slope) * 0.5, (value - slope) * 0.5 * fade
        value = rising + falling
        return (value, rising - falling, jnp.where(keep, value, kept)), None

    # Unrolled, XLA would repeat the early segments inside each later one's derivative.
    state = (jnp.zeros_like(inverse), inverse, jnp.ones_like(inverse))
    value, _, kept = jax.lax.scan(cross, state, (fades, rates, wanted), reverse=reverse)[0]
    return value, kept


def locate(log_time: Array) -> tuple[Array, Array]:
    """Where log(s * decay) lies in GRID."""
    x = (log_time - _DENSEST) / _SPREAD
    return GRID.locate(jnp.log(x + jnp.sqrt(1 + x * x)))


class Sets(NamedTuple):
    """The distinct sets of markers among flat rows."""

    of_row: Array  # each row's set
    first: Array  # each set's first row, padded to the number of rows
    total: Array
    decay: Array  # of each row


def distinct_sets(markers: Markers) -> Sets:
    leaves = jax.lax.stop_gradient(jax.tree.leaves(markers))
    signature = sum((x * np.sqrt(2.5 + k) for k, x in enumerate(leaves)), jnp.zeros(()))
    rows = len(leaves[0])
    index, first, count = distinct(signature)
    decay = slowest_decay(take(markers, first), only=jnp.arange(rows) < count)
    return Sets(index, first, count, decay[index])


def take(markers: Markers, rows: Array) -> Markers:
    return jax.tree.map(lambda leaf: leaf[rows], markers)


@jax.custom_jvp
def tabulated_density(s: Array, rating: Array, markers: Markers, sets: Sets) -> Array:
    """`log_scaled_density` for flat rows, from one table for each set where that is less work.

    Derivatives are tabulated too, so only first ones exist.
    """
    return _tabulate(s, rating, markers, sets, with_partials=False)[0]


@tabulated_density.defjvp
def _tabulated_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    s, rating, markers, sets = primals
    value, by_log_s, *partials = _tabulate(s, rating, markers, sets, with_partials=True)
    change = map(jnp.multiply, partials, jax.tree.leaves(tangents[2]))
    return value, sum(change, by_log_s / s * tangents[0])


def _tabulate(s: Array, rating: Array, markers: Markers, sets: Sets, with_partials: bool) -> Array:
    """Channels [value, then derivatives in log s and in each leaf of `markers`], by row."""
    rows, ratings = len(s), len(markers.places)
    shape = (-(-rows // (ratings * GRID.nodes.size)), ratings, GRID.nodes.size)
    # One evaluation serves either way: its queries are the tables' nodes, or else the rows.
    few = sets.total * ratings * GRID.nodes.size <= rows
    table, node_rating, node = (each.ravel() for each in np.indices(shape))
    own = np.minimum(np.arange(table.size), rows - 1)
    source = jnp.where(few, sets.first.at[table].get(mode="clip"), own)
    decay = sets.decay[source]
    times = jnp.where(few, NODE_TIMES.ravel()[node] / decay, s[own])
    wanted = jnp.where(few, table < sets.total, np.arange(table.size) < rows)
    asked = jnp.where(few, node_rating, rating[own])

    def evaluate(query: tuple[Array, Markers]) -> Array:
        return log_scaled_density(times * query[0], asked, query[1], decay, wanted)

    query = (jnp.ones_like(times), take(markers, source))
    results = value_and_partials(evaluate, query) if with_partials else evaluate(query)
    channels = jnp.stack(jax.tree.leaves(results))
    tables = GRID.fit(channels.reshape(len(channels), -1, GRID.order))
    piece, local = locate(jnp.log(s * sets.decay))
    cell = (sets.of_row * ratings + rating.astype(int)) * GRID.pieces + piece
    # A power at a time: gathering whole polynomials would move far more memory.
    powers = (each.at[cell].get(mode="clip") for each in tables.transpose(2, 1, 0))
    return jnp.where(few, horner(powers, local[:, None]).T, channels[:, :rows])
