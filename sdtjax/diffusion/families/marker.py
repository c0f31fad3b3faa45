"""Choice, confidence and both of their times, when markers stop the second stage."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.diffusion import marker
from sdtjax.diffusion.families.base import Diffusion, log_fade
from sdtjax.diffusion.families.starts import delays, first_stage, rating_shares, unstack
from sdtjax.diffusion.families.two_stage import TwoStage
from sdtjax.diffusion.process import Process
from sdtjax.engine.family import Arrays, Named, Parameter, Params
from sdtjax.engine.links import NONNEGATIVE, ORDERED
from sdtjax.engine.priors import log_normal, normal
from sdtjax.errors import InputError
from sdtjax.numerics.quadrature import unit_rule
from sdtjax.tables.levels import Levels

_MOST_GAPS = 7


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
            Parameter("markers", ORDERED, normal(0.5, 0.75), length=count, effect_sd=0.5),
            Parameter("rates", NONNEGATIVE, log_normal(0.5, 1), length=count - 2),
        )

    def log_density(self, params: Params, given: Arrays, response: Arrays) -> Array:
        s, process = response["confidence_rt"] - params["tj"], self.process(params, given)
        observed = response["rt"], response["choice"], response["rating"], s
        value = marker.logpdf(*observed, process, params["markers"], params["rates"], tabulate=True)
        return value + log_fade(s)

    def log_joint(
        self, params: Params, given: Arrays, t: Array, choice: Array, process: Process
    ) -> Array:
        """Integrated over the stopping time, which goes as u^4 so that short times are resolved."""
        markers, rating = params["markers"], np.arange(self.levels.count, dtype=float)
        longest = 8 * (markers[:, -1] - markers[:, 0]) ** 2
        observed = t, choice, rating[:, None, None, None]

        def add(total: Array, node: tuple) -> tuple[Array, None]:
            u, weight = node
            value = marker.logpdf(*observed, longest * u**4, process, markers, params["rates"])
            return total + weight * 4 * longest * u**3 * jnp.exp(value), None

        return jnp.log(jax.lax.scan(add, jnp.zeros((len(rating), *t.shape)), unit_rule(64))[0])

    def draw(self, key: Array, params: Params, given: Arrays) -> Arrays:
        process = self.process(params, given)
        rt, choice, rating, s = marker.sample(key, process, params["markers"], params["rates"])
        return {"rt": rt, "choice": choice, "rating": rating, "confidence_rt": s + params["tj"]}

    def start(self, given: Arrays, response: Arrays, weight: Array, fixed: Params) -> list[Params]:
        """The likelihood has a kink where a / 2 crosses a marker, so it starts in several gaps."""
        count, answered = self.levels.count, weight * jnp.isfinite(response["rt"])
        shares = rating_shares(response, weight, count)
        options, median = delays(response["confidence_rt"], answered, fixed)
        first = unstack(first_stage(given, response, weight, fixed))
        gaps = np.arange(count) - np.arange(count - 1)[:, None] - 0.5
        # Markers that leave one wide gap, then even ones, then even ones with earlier delays.
        wide = gaps[np.unique(np.linspace(0, count - 2, _MOST_GAPS).round().astype(int))]
        even = gaps[[(count - 1) // 2, (count - 1) // 4, count - 2, (count - 1) // 2]] / (count - 1)
        shapes = [even[0], *(0.3 * np.sign(wide) + 0.25 * wide / (count - 1)), *even[1:]]
        starts: list[Params] = []
        for index, shape in enumerate(shapes):
            own = int(index == len(shapes) - 1)
            start, tj = first[own], options[own]
            half = fixed["a"][0] / 2 if "a" in fixed else start["a"] / 2
            width = 3.5 * jnp.sqrt(jnp.maximum(median - tj, 0.05 * median))
            markers = half + width * shape
            rates = 4 * shares[1:-1] / (width * (shares[0] + shares[-1]))
            starts.append({**start, "tj": tj, "markers": markers, "rates": rates})
        return starts
