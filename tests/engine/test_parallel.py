"""A GPU takes problems side by side, under `vmap`. That code must agree with the CPU's loops."""

from dataclasses import dataclass

import jax
import numpy as np

import sdtjax as sdt
from sdtjax.engine import parallel


def test_problems_side_by_side_get_the_same_results(gaussian, scores, monkeypatch):
    def results():
        @dataclass(frozen=True)
        class Fresh(type(gaussian)):
            """It has compiled nothing yet."""

        model = sdt.Model(Fresh())
        study = sdt.recover(model, sdt.design(20), {"mean": 1, "sd": (1, 2)}, replications=20)
        posterior = model.sample(scores, draws=200, warmup=100)
        return study.table[["estimate", "se"]], posterior.params[["estimate", "se"]]

    in_turn = results()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(parallel, "_GPU_LANES", 4)
    side_by_side = results()
    np.testing.assert_allclose(side_by_side[0], in_turn[0], rtol=1e-6)
    np.testing.assert_allclose(side_by_side[1], in_turn[1], atol=0.02)
