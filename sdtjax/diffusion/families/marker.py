"""Choice, confidence and both of their times, when markers stop the second stage."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.diffusion import marker
from sdtjax.diffusion.families.base import Diffusion
from sdtjax.diffusion.families.starts import delays, first_stage, rating_shares
from sdtjax.diffusion.families.two_stage import TwoStage
from sdtjax.engine.family import Arrays, Named, Parameter, Params
from sdtjax.engine.links import NONNEGATIVE, ORDERED
from sdtjax.engine.priors import log_normal, normal
from sdtjax.errors import InputError
from sdtjax.tables.levels import Levels

# With a marker at a / 2 the density has no bound as the stopping time nears 0: it fades out here.
_GAP = 1e-3


@dataclass(frozen=True)
class Marker(Diffusion):
    """2DSD with optional stopping: one marker for each rating, and a rate for each inner one."""

    times = ("rt", "confidence_rt")
    is_rated = True
    citation = TwoStage.citation

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        levels = Levels.of(table, named.get("markers"))
        if levels.count < 2:
            raise InputError("Marker needs two ratings or more, and these trials have one.")
        return replace(super().bind(table, named), levels=levels)

    def parameters(self) -> tuple[Parameter, ...]:
        count = self.levels.count
        return (
            *(each for each in super().parameters() if each.name != "st0"),
            Parameter("tj", NONNEGATIVE, log_normal(0.2, 1), effect_sd=0.5),
            Parameter("markers", ORDERED, normal(-0.5, 1), length=count, effect_sd=0.5),
            Parameter("rates", NONNEGATIVE, log_normal(0.5, 1), length=count - 2),
        )

    def log_density(self, params: Params, given: Arrays, response: Arrays) -> Array:
        s, process = response["confidence_rt"] - params["tj"], self.process(params, given)
        observed = response["rt"], response["choice"], response["rating"], s
        value = marker.logpdf(*observed, process, params["markers"], params["rates"], tabulate=True)
        ramp = jnp.clip(s / _GAP, 1e-6, 1)
        return value + jnp.log(ramp**2 * (3 - 2 * ramp))

    def draw(self, key: Array, params: Params, given: Arrays) -> Arrays:
        process = self.process(params, given)
        rt, choice, rating, s = marker.sample(key, process, params["markers"], params["rates"])
        return {"rt": rt, "choice": choice, "rating": rating, "confidence_rt": s + params["tj"]}

    def start(self, given: Arrays, response: Arrays, weight: Array, fixed: Params) -> list[Params]:
        """The likelihood has a kink where a / 2 crosses a marker, so it starts in several gaps."""
        count, answered = self.levels.count, weight * jnp.isfinite(response["rt"])
        shares = rating_shares(response, weight, count)
        options, median = delays(response["confidence_rt"], answered, fixed)
        first = first_stage(given, response, weight, fixed)
        starts: list[Params] = []
        for index, place in enumerate((0.5, 0.3, 0.7, 0.1, 0.9, 0.5)):
            own = 0 if index < 5 else 1
            start, tj = first[own], options[own]
            half = fixed["a"][0] / 2 if "a" in fixed else start["a"] / 2
            width = 3.5 * jnp.sqrt(jnp.maximum(median - tj, 0.05 * median))
            middle = min(int(place * (count - 1)), count - 2) + 0.5
            markers = half + width * (np.arange(count) - middle) / (count - 1)
            rates = 4 * shares[1:-1] / (width * (shares[0] + shares[-1]))
            starts.append(start | {"tj": tj, "markers": markers, "rates": rates})
        return starts
