"""Any family as a NumPyro distribution, for models that formulas cannot express."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpyro.distributions import Distribution, constraints

from sdtjax.engine.binding.bound import bind
from sdtjax.engine.family import Arrays, Family, Params
from sdtjax.engine.model import Model
from sdtjax.errors import InputError
from sdtjax.numerics.rowwise import is_zero


class Observations:
    """A table, coded for a family.

    data = Observations(Wiener(), trials)
    numpyro.sample("y", data.distribution(v=v, a=a, t0=t0), obs=data.observed)
    """

    def __init__(self, family: Family, table: Any) -> None:
        self._binding = binding = bind(Model(family), table)
        counts = binding.counts(binding.table)
        if (counts % 1).any():
            raise InputError("A distribution has one row for each observation: use whole counts.")
        rows = binding.table.iloc[np.arange(len(counts)).repeat(counts.astype(int))]
        self.family = binding.family
        #: The usable rows, one for each observation, in the order of `observed`.
        self.table = rows if (counts == 1).all() else rows.drop(columns="count")
        leaves, self._form = jax.tree.flatten(self.family.encode(self.table))
        #: The responses, [rows, parts].
        self.observed = np.stack(leaves, axis=-1).astype(float)
        self._given = self.family.given(self.table)

    def distribution(self, **values: Any) -> Distribution:
        """At natural values: one for all rows, or one for each. The rest have their usual ones."""
        for name in values:
            self._binding.model.parameter(name)
        params, rows = {}, len(self.table)
        for each in self.family.parameters():
            value = values.get(each.name, each.neutral if each.fixed is None else each.fixed)
            if value is None:
                raise InputError(f"{self.family.describe()} needs a value of {each.name}.")
            xp = np if is_zero(value) else jnp
            shape = (rows,) if each.length is None else (rows, each.length)
            value = xp.broadcast_to(xp.asarray(value, float), shape)
            params[each.name] = value[:, None] if each.axis else value
        return _Rows(self.family, params, self._given, self._form, self.observed.shape)

    def decode(self, values: Any) -> pd.DataFrame:
        """The table, with one draw [rows, parts] in place of its responses."""
        form = self.family.encode(self.table)
        parts = zip(np.asarray(values).T, jax.tree.leaves(form), strict=True)
        response = jax.tree.unflatten(self._form, [x.astype(like.dtype) for x, like in parts])
        return self.family.decode(self._binding.design(self.table), response)


class _Rows(Distribution):
    # Not real_vector: a censored time is infinite.
    support = constraints.independent(constraints.greater_than(-np.inf), 1)
    pytree_data_fields = ("params", "given")
    pytree_aux_fields = ("family", "form")

    def __init__(
        self, family: Family, params: Params, given: Arrays, form: Any, shape: tuple[int, ...]
    ) -> None:
        self.family, self.params, self.given, self.form = family, params, given, form
        super().__init__(batch_shape=shape[:1], event_shape=shape[1:])

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        def one(table: Array) -> Array:
            response = jax.tree.unflatten(self.form, list(table.T))
            return self.family.log_prob(self.params, self.given, response)

        return jnp.vectorize(one, signature="(r,p)->(r)")(value)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        def one(key: Array) -> Array:
            leaves = jax.tree.leaves(self.family.sample(key, self.params, self.given))
            return jnp.stack(leaves, axis=-1).astype(float)

        draws = jax.vmap(one)(jax.random.split(key, int(np.prod(sample_shape))))
        return draws.reshape(self.shape(sample_shape))
