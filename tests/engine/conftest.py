"""A family whose every answer is known in closed form, and which compiles fast."""

from dataclasses import dataclass

import jax
import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt


@dataclass(frozen=True)
class Gaussian(sdt.Family):
    responses = ("y",)

    def parameters(self):
        return (
            sdt.Parameter("mean", prior=sdt.priors.normal(0, 3)),
            sdt.Parameter("sd", sdt.links.POSITIVE, sdt.priors.log_normal(1, 1), effect_sd=0.5),
        )

    def encode(self, table):
        return table["y"].to_numpy(float)

    def decode(self, table, response):
        return table.assign(y=response)

    def log_prob(self, params, given, response):
        return jax.scipy.stats.norm.logpdf(response, params["mean"], params["sd"])

    def sample(self, key, params, given):
        return params["mean"] + params["sd"] * jax.random.normal(key, params["mean"].shape)

    def predict(self, params, given):
        return {"mean": params["mean"]}


@pytest.fixture(scope="session")
def gaussian():
    return Gaussian()


@pytest.fixture(scope="session")
def scores():
    rng = np.random.default_rng(0)
    table = sdt.design(20, subjects=6, arm=["a", "b"]).assign(x=rng.normal(500, 100, 240))
    mean = 1 + 0.5 * (table["arm"] == "b") + 0.004 * table["x"] + 0.3 * table["subject"]
    return pd.DataFrame(table.assign(y=mean + rng.normal(0, 1, 240)))
