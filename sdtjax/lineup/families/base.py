"""What every lineup family shares: its parameters, and the coding of its outcomes.

An ID's outcome is (kind * slots + slot) * ratings + rating, where kind is suspect or filler and the
slot is the picked face, for a rule that tells faces apart. Rejections come last.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from sdtjax import lineup
from sdtjax.engine.family import Arrays, Categorical, Named, Parameter, Params, Room
from sdtjax.engine.links import ORDERED, POSITIVE, SHARE
from sdtjax.engine.priors import beta, log_normal, normal
from sdtjax.lineup.lineups import FILLER, REJECT, RESPONSES, SUSPECT
from sdtjax.numerics.normal import rough_quantile
from sdtjax.tables.levels import Levels, bins_like


def _room_for_covariance(sigma: Any) -> Any:
    return sigma.__array_namespace__().minimum(sigma**2, 1.0)


RHO = Parameter("rho", SHARE, beta(1, 3), fixed=0, room=Room(("sigma",), _room_for_covariance))


@dataclass(frozen=True)
class LineupFamily(Categorical):
    _: KW_ONLY
    levels: Levels = field(default=Levels(), repr=False)
    has_innocent: bool = field(default=False, repr=False)  # some lineup designates one
    hides_innocent: bool = field(default=False, repr=False)  # mu_innocent is set, but none does

    axis: ClassVar[str | None] = None
    plots_counts = True
    # The priors of the middle criterion and of each gap, whose scale depends on the rule.
    middle, gap = normal(1.5, 1), log_normal(0.4, 1)

    @property
    def responses(self) -> tuple[str, ...]:
        return ("response", "confidence", "rating", "picked", "rt")

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("target_present", "size", "designated")

    @property
    def rejections_rated(self) -> int:
        """How many outcomes a rejection has."""
        return 1

    def slots(self, faces: int) -> int:
        return 1

    def read(self, table: Any, like: pd.DataFrame | None = None) -> pd.DataFrame:
        return lineup.read(table, **bins_like(table, like))

    def read_design(self, table: Any) -> pd.DataFrame:
        return lineup.read_design(table)

    def bind(self, table: pd.DataFrame, named: Named) -> Self:
        designates = table["designated"] & ~table["target_present"] & (table["size"] > 1)
        return replace(
            self,
            levels=self.levels_of(table, named),
            has_innocent=bool(designates.any()),
            hides_innocent="mu_innocent" in named and not designates.any(),
        )

    def levels_of(self, table: pd.DataFrame, named: Named) -> Levels:
        return Levels.of(table, named.get("criteria"))

    def parameters(self) -> tuple[Parameter, ...]:
        length = self.levels.count + self.rejections_rated - 1
        innocent = None if self.has_innocent else 0
        return (
            Parameter("mu", prior=normal(1.5, 1), axis=self.axis),
            Parameter(
                "sigma", POSITIVE, log_normal(1, 0.5), None, None, self.axis, 1, effect_sd=0.4
            ),
            Parameter(
                "criteria", ORDERED, self.middle, None, length, self.axis, gap_prior=self.gap
            ),
            Parameter("shift", fixed=0, axis=self.axis, intercept=False),
            Parameter("mu_innocent", prior=normal(0, 1), fixed=innocent, axis=self.axis, neutral=0),
        )

    def given(self, table: pd.DataFrame) -> Arrays:
        present, size = table["target_present"].to_numpy(bool), table["size"].to_numpy(int)
        given = {
            "present": present,
            "has_suspect": present | table["designated"].to_numpy(bool),
            "shown": np.arange(self.faces(table)) < size[:, None],
        }
        # A table with no such rows has no such mask, and compiles without what they need.
        special = {"smaller": size < self.faces(table)}
        if "response" in table:
            special |= {"unrated": self._unrated(table), "unplaced": self._unplaced(table)}
        return given | {name: mask for name, mask in special.items() if mask.any()}

    def faces(self, table: pd.DataFrame) -> int:
        return int(table["size"].max())

    def partly_known(self, table: pd.DataFrame) -> np.ndarray:
        return self._unrated(table) | self._unplaced(table)

    def _unrated(self, table: pd.DataFrame) -> np.ndarray:
        needs_rating = (table["response"] != "reject") | (self.rejections_rated > 1)
        return (needs_rating & table["rating"].isna()).to_numpy(bool)

    def _unplaced(self, table: pd.DataFrame) -> np.ndarray:
        is_id = (table["response"] != "reject").to_numpy(bool)
        return is_id & np.isnan(self._slot(table))

    def _slot(self, table: pd.DataFrame) -> np.ndarray:
        """The picked face from 0, or NaN where the rule needs it and the row does not say."""
        return np.zeros(len(table))

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        self.levels.check(table)
        kind = pd.Index(RESPONSES).get_indexer(table["response"])
        slot = np.where(kind == REJECT, 0, np.nan_to_num(self._slot(table)))
        rating = np.nan_to_num(table["rating"].to_numpy(float))
        rating = np.where(kind == REJECT, rating * (self.rejections_rated > 1), rating)
        slots = self.slots(self.faces(table))
        return ((kind * slots + slot) * self.levels.count + rating).astype(int)

    def decode(self, table: pd.DataFrame, response: np.ndarray) -> pd.DataFrame:
        slots = self.slots(self.faces(table))
        place, rating = np.divmod(response, self.levels.count)
        kind, slot = np.divmod(place, slots)
        # `excluded` marks the table as coded, so that reading it again keeps its ratings.
        table = table.assign(response=np.array(RESPONSES, dtype=object)[kind], excluded=None)
        if slots > 1:
            table["picked"] = np.where(kind == REJECT, np.nan, slot + 1)
        is_rated = (kind != REJECT) | (self.rejections_rated > 1)
        return self.levels.put(table, np.where(is_rated, rating, np.nan))

    @abstractmethod
    def outcomes(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        """Suspect and filler IDs, each [rows, slots, ratings], and rejections [rows, outcomes]."""

    def suspect(self, params: Params, given: Arrays) -> tuple[Array, Array, Array]:
        """The suspect's mean and SD, and the criteria. With an axis, each has it."""
        lead = (...,) if self.axis is None else (..., None)
        present, known = given["present"][lead], given["has_suspect"][lead] | self.hides_innocent
        mu = jnp.where(present, params["mu"], jnp.where(known, params["mu_innocent"], 0.0))
        criteria = params["criteria"] + params["shift"][..., None]
        return mu, jnp.where(present, params["sigma"], 1.0), criteria

    def probabilities(self, params: Params, given: Arrays) -> Array:
        suspect, filler, reject = self.outcomes(params, given)
        named = given["has_suspect"][:, None, None]
        ids = jnp.stack([suspect * named, filler + suspect * ~named], axis=1)
        if "unplaced" in given:
            ids = _merge(ids, given["unplaced"], axis=2)
        if "unrated" in given:
            ids, reject = (_merge(each, given["unrated"], axis=-1) for each in (ids, reject))
        return jnp.concatenate([ids.reshape(len(ids), -1), reject], axis=1)

    def _split(self, cells: Array) -> tuple[Array, Array]:
        """IDs [rows, kind, ratings], and rejections [rows, outcomes]."""
        ids, reject = cells[:, : -self.rejections_rated], cells[:, -self.rejections_rated :]
        return ids.reshape(len(cells), 2, -1, self.levels.count).sum(axis=2), reject

    def predict(self, params: Params, given: Arrays) -> Arrays:
        ids, reject = self._split(self.probabilities(params, given))
        cells = dict(zip(RESPONSES, (ids[:, SUSPECT], ids[:, FILLER], reject), strict=True))
        totals = {f"p_{name}": p.sum(axis=1) for name, p in cells.items()}
        rated = {name: p.T for name, p in cells.items() if p.shape[1] > 1}
        return totals | {f"p_{name}_{k}": p for name in rated for k, p in enumerate(rated[name])}

    def start(self, given: Arrays, response: Array, weight: Array, fixed: Params) -> list[Params]:
        ids, reject = self._split(response)
        present = given["present"]
        # From the surest rejection to the surest ID, with the target absent.
        absent = ~present @ jnp.concatenate([reject[:, ::-1], ids.sum(axis=1)], axis=1) + 0.5
        false_ids = 1 - jnp.cumsum(absent)[:-1] / absent.sum()
        size = (weight @ given["shown"].sum(axis=1) + 1) / (weight.sum() + 1)
        hits = (present @ ids[:, SUSPECT].sum(axis=1) + 0.5) / (present @ weight + 1)
        per_face = false_ids[self.rejections_rated - 1] / size
        mu = rough_quantile(hits) - rough_quantile(per_face)
        criteria = self.criteria_for(false_ids, size)
        plain = {"criteria": criteria, "rho": 0.1}
        return [plain | {"mu": mu, "sigma": 1.0}, plain | {"mu": mu / 2 + 0.5, "sigma": 0.6}]

    def criteria_for(self, false_ids: Array, size: Array) -> Array:
        """Criteria that give about these rates of any ID when the target is absent."""
        return rough_quantile((1 - false_ids) ** (1 / size))

    def plot(self, observed: pd.DataFrame, predicted: pd.DataFrame, ax: Any, by: list[str]) -> Any:
        # The panels already set the two kinds of lineup apart, and false IDs have a position
        # only if they are of a designated suspect or their face is predicted.
        is_placed = "picked" in predicted or predicted["designated"].all()
        hidden = {"target_present", *["position"] * (not is_placed)}
        return lineup.plot_fit(observed, predicted, ax, [name for name in by if name not in hidden])


def _merge(cells: Array, rows: Array, axis: int) -> Array:
    """In `rows`, all of the probability along `axis` is moved to its first place."""
    cells = jnp.moveaxis(cells, axis, 0)
    merged = jnp.zeros_like(cells).at[0].set(cells.sum(axis=0))
    return jnp.moveaxis(
        jnp.where(rows.reshape(-1, *[1] * (cells.ndim - 2)), merged, cells), 0, axis
    )
