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

from sdtjax.numerics import laplace
from sdtjax.numerics.polynomials import Piecewise
from sdtjax.numerics.rowwise import rowwise, value_and_partials

GRID = Piecewise(np.log(1e-5), np.log(100.0), pieces=7, order=9)
_NEWTON_STEPS = 24
_FEWEST_TABLES = 4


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
            return (_solution(lengths, rates, q) * jnp.exp(q * width)).real

        def newton(_: int, decay: Array) -> Array:
            # All of its roots are real, so Newton's method rises steadily to the first.
            value, slope = jax.jvp(wronskian, (decay,), (jnp.ones_like(decay),))
            return decay + jnp.fmax(-value / slope, 0)

        return jax.lax.fori_loop(0, _NEWTON_STEPS, newton, 4.9 / width**2)

    return rowwise(from_below, jax.lax.stop_gradient(markers), 1024, only)


def log_scaled_density(
    s: Array, rating: Array, markers: Markers, decay: Array, only: Array | None = None
) -> Array:
    """log(g(s) sqrt(s)) + place^2 / 2s + decay s, for the density g of stopping at `rating`."""
    cost = 3 * laplace.NODES * len(markers.places)
    return rowwise(lambda rows: _invert(*rows), (s, rating, markers, decay), cost, only)


def _invert(s: Array, rating: Array, markers: Markers, decay: Array) -> Array:
    places, place = jnp.stack(markers.places), markers.place(rating)
    left, right = jnp.where(place < 0, place, 0.0), jnp.where(place < 0, 0.0, place)
    inner = [jnp.where(rating == k, 2 * rate, 0.0) for k, rate in enumerate(markers.rates, 1)]
    strength = sum(inner, (rating == 0) + (rating == len(places) - 1) + 0.0)
    # Three walks as one: from the first marker to `left`, the last to `right`, and all the way.
    walks = jnp.where(places < left, places, left), -jnp.where(places > right, places, right)[::-1]
    lengths = jnp.diff(jnp.stack([*walks, places], axis=1), axis=0)
    zero = jnp.zeros_like(place)
    rising, falling = (jnp.stack([zero, *markers.rates[::step]]) for step in (1, -1))
    rates = jnp.stack([rising, falling, rising], axis=1)

    def transform(q: Array) -> Array:
        from_first, from_last, wronskian = _solution(lengths[:, :, None], rates[:, :, None], q)
        from_first = jnp.where(rating == 0, 1.0, from_first)
        from_last = jnp.where(rating == len(places) - 1, 1.0, from_last)
        return strength * from_first * from_last / wronskian

    return laplace.log_scaled_inverse(transform, s, right - left, decay)


def _solution(lengths: Array, rates: Array, q: Array) -> Array:
    """u exp(-q x) at the end x of segments `lengths`, from u = 0 and u' = 1 at their start."""
    inverse = 1 / q

    def cross(state: tuple[Array, Array], segment: tuple[Array, Array]) -> tuple[tuple, None]:
        (value, slope), (fade, rate) = state, segment
        slope += 2 * rate * value * inverse
        rising, falling = (value + slope) / 2, (value - slope) / 2 * fade
        return (rising + falling, rising - falling), None

    fades = jnp.exp(-2 * q * lengths)
    start = jnp.zeros_like(fades[0]), jnp.broadcast_to(inverse, fades.shape[1:])
    return jax.lax.scan(cross, start, (fades, rates), unroll=True)[0][0]


class Sets(NamedTuple):
    """The distinct sets of markers among flat rows."""

    index: Array  # of each row's set
    first: Array  # each set's first row, padded to the number of rows
    total: Array
    decay: Array  # of each row


def distinct_sets(markers: Markers) -> Sets:
    leaves = jax.lax.stop_gradient(jax.tree.leaves(markers))
    signature = sum(leaf * np.sqrt(2.5 + index) for index, leaf in enumerate(leaves))
    rows = len(leaves[0])
    _, first, index = jnp.unique(signature, return_index=True, return_inverse=True, size=rows)
    count = index.max() + 1
    decay = slowest_decay(take(markers, first), only=jnp.arange(rows) < count)
    return Sets(index, first, count, decay[index])


def take(markers: Markers, rows: Array) -> Markers:
    return jax.tree.map(lambda leaf: leaf[rows], markers)


@jax.custom_jvp
def tabulated_density(s: Array, rating: Array, markers: Markers, sets: Sets) -> Array:
    """`log_scaled_density` for flat rows, from one table for each set where rows share few sets.

    Derivatives are tabulated too, so only first ones exist.
    """
    return _tabulate(s, rating, markers, sets, with_partials=False)[0]


@tabulated_density.defjvp
def _tabulated_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    value, by_log_s, *partials = _tabulate(*primals, with_partials=True)
    change = map(jnp.multiply, partials, jax.tree.leaves(tangents[2]))
    return value, sum(change, by_log_s / primals[0] * tangents[0])


def _tabulate(s: Array, rating: Array, markers: Markers, sets: Sets, with_partials: bool) -> Array:
    """Channels [value, then derivatives in log s and in each leaf of `markers`], by row."""
    rows, ratings = len(s), len(markers.places)
    shape = (max(_FEWEST_TABLES, -(-rows // (ratings * GRID.nodes.size))), ratings, GRID.nodes.size)
    # One evaluation serves either way: its queries are the tables' nodes, or else the rows.
    few = sets.total <= shape[0]
    table, node_rating, node = (each.ravel() for each in np.indices(shape))
    own = np.minimum(np.arange(table.size), rows - 1)
    source = jnp.where(few, sets.first.at[table].get(mode="clip"), own)
    log_s = jnp.where(few, GRID.nodes.ravel()[node], jnp.log(s[own]))
    wanted = jnp.where(few, table < sets.total, np.arange(table.size) < rows)
    asked = jnp.where(few, node_rating, rating[own])

    def evaluate(query: tuple[Array, Markers]) -> Array:
        return log_scaled_density(jnp.exp(query[0]), asked, query[1], sets.decay[source], wanted)

    query = (log_s, take(markers, source))
    results = value_and_partials(evaluate, query) if with_partials else evaluate(query)
    channels = jnp.stack(jax.tree.leaves(results))
    tables = GRID.fit(channels.reshape(len(channels), -1, GRID.order))
    piece, local = GRID.locate(jnp.log(s))
    cell = (sets.index * ratings + rating.astype(int)) * GRID.pieces + piece
    interpolated = GRID.evaluate(tables.at[:, cell].get(mode="clip"), local)
    return jnp.where(few, interpolated, channels[:, :rows])
