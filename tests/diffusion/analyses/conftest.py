import jax
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import sdtjax as sdt


@pytest.fixture(scope="session")
def line(data):
    trials = sdt.datasets.load("pleskac2010_line")
    return sdt.diffusion.exclude(trials, rt=(0.3, None), confidence_rt=(0.15, None), sd=(None, 4))


@pytest.fixture(scope="session")
def two_stage():
    """Simulates 2DSD, with a narrow boundary and a long second stage under time pressure."""

    def simulate(subjects=1, repeats=500, seed=0, taus=(0.4, 0.9), sv=0.8, sw=0.7):
        levels = [range(subjects), ["care", "haste"], [1, 2, 3, 4], range(repeats)]
        names = ["subject", "instruction", "ease", "trial"]
        design = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
        haste = (design["instruction"] == "haste").to_numpy()
        rt, correct, rating = sdt.diffusion.two_stage_sample(
            jax.random.key(seed),
            v=0.55 * design["ease"].to_numpy(),
            a=np.where(haste, 1.0, 2.4),
            w=0.5,
            t0=0.3,
            tau=np.where(haste, taus[1], taus[0]),
            criteria=np.array([-0.3, 0.2, 0.7, 1.2, 1.7]),
            sv=sv,
            sw=sw,
        )
        responses = {"rt": rt, "correct": correct, "confidence": 50 + 10 * rating}
        return sdt.diffusion.read(design.assign(**{k: np.asarray(x) for k, x in responses.items()}))

    return simulate


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
