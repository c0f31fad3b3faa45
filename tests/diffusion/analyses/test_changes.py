import pandas as pd
import pytest

import sdtjax as sdt
from sdtjax.errors import InputError

changes_of_mind = sdt.diffusion.changes_of_mind

TRIALS = pd.DataFrame(
    {
        "rt": 1.0,
        "choice": [1, 1, 0, 0, 1, 0, 1, 0],
        "stimulus": [1, 1, 0, 0, 1, 1, 0, 1],
        "confidence": [90, 50, 80, 40, 100, 10, 30, 70],
    }
)
EXPECTED = [3 / 8, 1 / 5, 2 / 3, 1 / 8]


def test_a_worked_example():
    result = changes_of_mind(TRIALS)
    assert result.table["estimate"].tolist() == pytest.approx(EXPECTED)
    assert len(result.plot().get_xticklabels()) == 3


def test_confidence_in_the_upper_option():
    flipped = TRIALS["confidence"].where(TRIALS["choice"] == 1, 100 - TRIALS["confidence"])
    result = changes_of_mind(TRIALS.assign(confidence=flipped), about="upper")
    assert result.table["estimate"].tolist() == pytest.approx(EXPECTED)


def test_a_signed_scale():
    signed = TRIALS.assign(confidence=TRIALS["confidence"] / 10 - 5)
    result = changes_of_mind(signed, scale={-5: 0, 5: 1})
    assert result.table["estimate"].tolist() == pytest.approx(EXPECTED)


def test_without_a_stimulus_only_the_rate_is_known():
    assert changes_of_mind(TRIALS.drop(columns="stimulus")).table["statistic"].item() == "changed"


def test_a_half_range_scale_does_not_pass_for_no_changes():
    half = TRIALS.assign(confidence=50 + TRIALS["confidence"] / 2)
    with pytest.raises(InputError, match="half-range"):
        changes_of_mind(half)
    assert changes_of_mind(half, scale={0: 0, 100: 1}).table["estimate"][0] == 0
