import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(ROOT / ".pytest_cache" / "jax"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")

import sdtjax  # noqa: E402, F401  (turns on float64 before any test touches JAX)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which `datasets.load` then reads too."""
    folder = Path(os.environ.get("SDTJAX_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real data not found: set SDTJAX_DATA")
    os.environ["SDTJAX_DATA"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def reference():
    return lambda name: pd.read_csv(ROOT / "tests" / "reference" / f"{name}.csv")
