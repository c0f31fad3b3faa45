"""Simulation-based calibration, small and seeded. `benchmarks.trust` runs it at full size."""

import pytest

from benchmarks.trust import calibrated, ranks, uniformity


@pytest.mark.parametrize("name", ["Sequential", "Wiener", "TwoStage"])
def test_true_values_have_uniform_ranks(name):
    found = ranks(*calibrated(name), 30, draws=50, chains=1, warmup=75)
    assert uniformity(found, bins=4).min() > 0.002
    assert uniformity(found.reshape(-1, 1), bins=5) > 0.01
