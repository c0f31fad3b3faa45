"""The accounts of confidence that Pleskac and Busemeyer (2010) set against 2DSD.

Each reads confidence off the first stage alone. None has noise of its own, and so none has a
likelihood: they borrow a diffusion model's values, to predict and simulate from.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import expit

from sdtjax import diffusion
from sdtjax.diffusion import wiener
from sdtjax.diffusion.process import Process
from sdtjax.engine.display import Block, Printable
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError, check_option

from .diffusing import diffusion_family, parameters_and_given

Rule = Literal["sprt", "peirce", "time"]

_LOG_ODDS = {"sprt": "a", "peirce": "|v| a", "time": "1 / sqrt(decision time)"}
_BINS = (0.5, 0.55, 0.65, 0.75, 0.85, 0.95, 1.0)  # the paper's scale: 0.5, 0.6, ..., 1
_SECOND_STAGE = ["confidence", "rating", "confidence_rt"]


@dataclass(frozen=True, repr=False, eq=False)
class Foil(Printable):
    """Analyses and plots take it as they take a fit. Its `table` is one simulated study."""

    first_stage: Result
    rule: Rule
    scale: float

    def blocks(self) -> list[Block]:
        title = (
            f"Confidence with log odds {self.scale:g} * {_LOG_ODDS[self.rule]}, after the choices "
            f"of {self.first_stage.model.describe()}"
        )
        return [title, self.predict()]

    @property
    def table(self) -> pd.DataFrame:
        return self.simulate()

    def simulate(self, table: Any = None, *, seed: int = 0) -> pd.DataFrame:
        """Trials with a `confidence` from 0.5 to 1, and its `rating` to the nearest tenth."""
        return self._rated(self.first_stage.simulate(table, seed=seed, guesses=False), draws=1)

    def predictive(self, draws: int = 100, seed: int = 0, table: Any = None) -> pd.DataFrame:
        """`draws` simulated studies, by `draw`."""
        return self._rated(self.first_stage.predictive(draws, seed, table), draws)

    def predict(self, table: Any = None) -> pd.DataFrame:
        """The first stage's choice probabilities and mean times, with `mean_confidence`."""
        rows = self.first_stage.predict(table)
        process = self._process(rows)._replace(t0=jnp.zeros(()), st0=None)
        choices = jnp.arange(2.0)[:, None]
        t, weights = wiener.quadrature_times(choices, process)
        mass = np.asarray(weights * jnp.exp(wiener.logpdf(t, choices, process)))
        mean = np.sum(mass * self._confidence(process, np.asarray(t)), axis=(0, 1))
        by_rating = rows.filter(regex=r"^(p|mean_rt)_(rating|upper|lower)_\d+$").columns
        return rows.drop(columns=by_rating).assign(mean_confidence=mean)

    def _process(self, rows: pd.DataFrame) -> Process:
        family = diffusion_family(self.first_stage)
        design = rows.drop(columns=list(family.responses), errors="ignore")
        return family.process(*parameters_and_given(self.first_stage, design))

    def _confidence(self, process: Process, decision_time: np.ndarray) -> np.ndarray:
        a, v = np.asarray(process.a), np.asarray(process.v)
        log_odds = {"sprt": a, "peirce": np.abs(v) * a, "time": decision_time**-0.5}[self.rule]
        return np.broadcast_to(expit(self.scale * log_odds), decision_time.shape)

    def _rated(self, trials: pd.DataFrame, draws: int) -> pd.DataFrame:
        process = self._process(trials.iloc[: len(trials) // draws])
        rt = trials["rt"].to_numpy(float).reshape(draws, -1)
        # The draws of a fit vary t0, so a time may fall just short of its central value.
        confidence = self._confidence(process, np.maximum(rt - np.asarray(process.t0), 1e-6))
        trials = trials.drop(columns=_SECOND_STAGE, errors="ignore")
        trials = trials.assign(confidence=np.where(np.isfinite(rt), confidence, np.nan).ravel())
        return diffusion.read(trials, _BINS)


def foil(first_stage: Result, rule: Rule, scale: float = 1.0) -> Foil:
    """A rival account of confidence, on top of a fit's or a scenario's choices and times.

    Confidence is a probability, whose log odds are `scale` times:

    - "sprt": `a`. These are the posterior odds at the boundary, for an observer who takes the
      drift to be `scale` or its negative.
    - "peirce": |`v`| `a`, the log odds of a correct choice at that mean drift.
    - "time": 1 / sqrt(`rt` - `t0`).
    """
    diffusion_family(first_stage)
    check_option("rule", rule, tuple(_LOG_ODDS))
    if not 0 < scale < np.inf:
        raise InputError(f"scale is {scale}, but confidence needs one above 0: 1, say.")
    return Foil(first_stage, rule, scale)
