"""The manual's meta-d' family, as a user would paste it, against its published values."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt


def test_meta_d():
    page = (Path(__file__).parents[2] / "docs" / "writing-a-family.md").read_text(encoding="utf-8")
    scope = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], scope)
    counts = np.array([52, 32, 35, 37, 26, 12, 4, 2, 2, 5, 15, 22, 33, 38, 40, 45]) + 1 / 8
    one = pd.DataFrame(
        {"stimulus": np.repeat([0, 1], 8), "answer": [*range(8)] * 2, "count": counts}
    )
    table = pd.concat([one.assign(day="a"), one.assign(day="b")])
    fit = sdt.Model(scope["MetaD"](), "meta_d ~ 0 + day").fit(table)
    assert fit.params["estimate"][:3].tolist() == pytest.approx([1.535, 1.634, 1.634], abs=1e-3)
