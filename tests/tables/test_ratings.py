import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdtjax import InputError, diffusion, tables


def read(confidence, *bins, **options):
    table = pd.DataFrame({"rt": 0.5, "choice": 1, "confidence": confidence})
    return diffusion.read(table, *bins, **options)


@pytest.mark.parametrize(
    ("closed", "expected"), [("right", [0, 0, 1, 1, 2]), ("left", [0, 1, 1, 2, 2])]
)
def test_both_ends_are_included(closed, expected):
    assert read([0, 60, 70, 80, 100], "0,60,80,100", closed=closed)["rating"].tolist() == expected


@given(st.lists(st.integers(1, 100), min_size=1, max_size=50))
def test_edges_agree_with_pandas(values):
    edges = [0, 15, 50, 51, 100]
    assert read(values, edges)["rating"].tolist() == pd.cut(values, edges).codes.tolist()


@given(st.lists(st.floats(0.01, 8), min_size=1, max_size=80))
def test_default_ratings_keep_the_order_and_can_be_repeated(values):
    trials = read(np.round(values, 3))
    ordered = trials.sort_values("confidence")["rating"]
    assert ordered.is_monotonic_increasing
    assert sorted(set(ordered)) == list(range(len(tables.rating_labels(trials))))
    again = read(np.round(values, 3), **tables.rating_bins(trials))
    assert again["rating"].equals(trials["rating"])
    json.dumps(trials.attrs, allow_nan=False)


@pytest.mark.parametrize("end", [0.0, 1.0])
def test_half_of_the_ratings_at_one_end(end):
    spread = np.random.default_rng(0).uniform(0.01, 0.99, 400)
    sizes = read([*spread, *[end] * 400])["rating"].value_counts()
    assert sorted(sizes) == [100, 100, 100, 100, 400]


def test_labels_outlive_filtering_and_lost_attrs():
    trials = read([50, 60, 100, 100])
    assert tables.rating_labels(diffusion.read(trials[:2])) == ["50", "60", "100"]
    trials.attrs = {}
    assert tables.rating_labels(diffusion.read(trials)) == ["50", "60", "100"]


def test_merged_ratings_get_new_labels():
    trials = read([1, 2, 3, 4])
    merged = diffusion.read(trials.assign(rating=trials["rating"] // 2))
    assert tables.rating_labels(merged) == ["[1, 2]", "[3, 4]"]


def test_tables_that_were_rated_apart_cannot_be_joined_silently():
    joined = pd.concat([read([1, 2, 3]), read([2, 3])])
    with pytest.raises(InputError, match="read apart"):
        diffusion.read(joined)
    assert diffusion.read(joined.drop(columns="rating"))["rating"].tolist() == [0, 1, 2, 1, 2]


def test_codes_are_not_ratings():
    assert read([0, 50, 100, -99])["rating"].isna().tolist() == [False, False, False, True]
    assert read([-100, -99, 0, 100])["rating"].notna().all()
    with pytest.raises(InputError, match="99 in row 4 stands apart"):
        read([1, 2, 3, 4, 99])
    assert read([1, 2, 3, 4, 99], missing=[99])["rating"].max() == 3


@pytest.mark.parametrize(
    ("bins", "message"),
    [
        ([0, 50], "100 in row 1 is outside"),
        ([100, 0], "ascending"),
        ("low,high", "not numbers"),
        (range(101), "limit"),
    ],
)
def test_bad_bins(bins, message):
    with pytest.raises(InputError, match=message):
        read([10, 100], bins)
