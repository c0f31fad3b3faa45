"""Sequential lineups, alone or in one table with other procedures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax.engine.family import Arrays, Named, Params
from sdtjax.errors import InputError
from sdtjax.lineup.families.base import LineupFamily
from sdtjax.lineup.first_above import face_answers, first_above
from sdtjax.numerics.normal import masses, rough_quantile


@dataclass(frozen=True)
class Sequential(LineupFamily):
    """Faces are judged one at a time, and the first above the lowest criterion is the ID.

    With `stop`, a yes rated below `stop` (from 0) is tentative: the lineup goes on, and the first
    such yes is the ID only if no later face is rated `stop` or higher. Formulas may use `face`,
    the place from 1 of the face that is being judged.
    """

    stop: int = 0
    largest: int = field(default=1, repr=False, kw_only=True)
    has_picks: bool = field(default=False, repr=False, kw_only=True)

    axis = "face"
    citation = (
        "Wilson, Donnelly, Christenfeld & Wixted (2019). Making sense of sequential lineups. "
        "Journal of Memory and Language, 104, 108-125."
    )

    @property
    def conditions(self) -> tuple[str, ...]:
        return (*super().conditions, "position")

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        # A design that places the suspect is taken to record the picked face too.
        record = _column(table, "picked" if "response" in table else "position")
        is_sequence = self.is_sequential(table) & (table["size"].to_numpy() > 1)
        has_picks = bool(np.isfinite(record[is_sequence]).any())
        bound = super().bind(table, named)
        if self.stop not in range(bound.levels.count):
            raise InputError(f"stop is a rating, from 0 to {bound.levels.count - 1}: {self.stop}.")
        return replace(bound, largest=int(table["size"].max()), has_picks=has_picks)

    def axes(self) -> dict[str, Sequence[Any]]:
        return {"face": range(1, self.largest + 1)}

    def faces(self, table: pd.DataFrame) -> int:
        return max(self.largest, super().faces(table))

    def slots(self, faces: int) -> int:
        return faces if self.has_picks else 1

    def is_sequential(self, table: pd.DataFrame) -> np.ndarray:
        return np.ones(len(table), bool)

    def _position(self, table: pd.DataFrame) -> np.ndarray:
        """The suspect's, or NaN where it matters and is not known."""
        position = _column(table, "position")
        has_suspect = (table["target_present"] | table["designated"]).to_numpy(bool)
        position = np.where(has_suspect, position, np.nan if self.hides_innocent else 1)
        return np.where((table["size"].to_numpy() > 1) & self.is_sequential(table), position, 1)

    def _slot(self, table: pd.DataFrame) -> np.ndarray:
        if not self.has_picks:
            return super()._slot(table)
        implied = (table["response"] == "suspect").to_numpy(bool) | (table["size"].to_numpy() == 1)
        picked = _column(table, "picked")
        picked = np.where(np.isnan(picked) & implied, self._position(table), picked)
        return np.where(self.is_sequential(table), picked - 1, 0)

    def given(self, table: pd.DataFrame) -> Arrays:
        """`places` [rows, candidates] are where the suspect may stand, with their `chances`."""
        given, position = super().given(table), self._position(table)[:, None]
        if not np.isnan(position).any():
            return given | {"places": position, "chances": np.ones_like(position)}
        places = np.broadcast_to(np.arange(1.0, self.faces(table) + 1), given["shown"].shape)
        possible = np.where(np.isnan(position), given["shown"], places == position)
        return given | {"places": places, "chances": possible / possible.sum(1, keepdims=True)}

    def answers(self, params: Params, given: Arrays) -> tuple[Array, Array]:
        """P(no) and P(yes with each rating) [rows, faces, 1 + K], for the suspect and a filler."""
        mu, sigma, criteria = self.suspect(params, given)
        return face_answers(mu, sigma, criteria), masses(criteria)

    def outcomes(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        suspect, filler = self.answers(params, given)
        faces = given["shown"].shape[1]
        if suspect.shape[1] not in (1, faces):
            raise InputError(f"The formulas describe {self.largest} faces, not {faces}.")
        # Axes from here on: row, candidate place, face, answer.
        is_suspect = (given["places"][..., None] == np.arange(1, faces + 1))[..., None]
        answers = jnp.where(is_suspect, suspect[:, None], filler[:, None])
        no = np.eye(answers.shape[-1])[0]
        answers = jnp.where(given["shown"][:, None, :, None], answers, no)
        picks, reject = first_above(answers, self.stop)
        picks = picks * given["chances"][..., None, None]
        over = (1,) if self.has_picks else (1, 2)
        shape = (len(picks), self.slots(faces), -1)
        return (
            (picks * is_suspect).sum(over).reshape(shape),
            (picks * ~is_suspect).sum(over).reshape(shape),
            (reject * given["chances"]).sum(1, keepdims=True),
        )

    def criteria_for(self, false_ids: Array, size: Array) -> Array:
        per_face = 1 - (1 - false_ids[0]) ** (1 / size)
        return -rough_quantile(per_face * false_ids / false_ids[0])


def _column(table: pd.DataFrame, name: str) -> np.ndarray:
    return table[name].to_numpy(float) if name in table else np.full(len(table), np.nan)
