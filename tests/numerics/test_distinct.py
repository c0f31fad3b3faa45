import jax
import numpy as np
import pytest

from sdtjax.numerics.distinct import distinct


@pytest.mark.parametrize("kinds", [1, 3, 5000])
def test_groups_in_order_of_first_appearance(kinds):
    rng = np.random.default_rng(kinds)
    values = rng.choice(rng.normal(size=kinds), 1000)
    group, first, count = map(np.asarray, jax.jit(distinct)(values))
    assert np.array_equal(first[:count], np.sort(np.unique(values, return_index=True)[1]))
    assert np.array_equal(values[first[group]], values)


def test_nan_is_one_value():
    assert jax.jit(distinct)(np.tile([np.nan, 1.0], 500))[2] == 2
