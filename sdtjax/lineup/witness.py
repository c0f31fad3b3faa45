"""Sequential lineups, predicted from a model of the decision about one face."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.engine import evaluation
from sdtjax.engine.binding.bound import bind
from sdtjax.engine.binding.layout import Inputs, Values
from sdtjax.engine.binding.rows import take
from sdtjax.engine.display import Block
from sdtjax.engine.model import Model
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError, check_count, suggest
from sdtjax.lineup.changed import Changed, Numbers
from sdtjax.lineup.face_model import FaceModel
from sdtjax.lineup.families.face_by_face import FaceByFace
from sdtjax.lineup.scoring import pick

_LINEUPS = 3000  # of each kind, in each condition of the default design
_MOST_CONDITIONS = 500
_NO_VALUES = Values(np.zeros((1, 1, 0)))
_SUMMARY = r"^(p|mean_rt)_(suspect|filler|reject)$"


class Witness(Result):
    """A witness who answers each face as a fitted model does, and whose first yes is the ID.

    It predicts, simulates, scores and plots lineups, and every lineup analysis takes it.

    Args:
        faces: A fit, posterior or scenario of a model of single faces: `Ratings`, or a diffusion
            model of a table of faces. Its formulas may use `face`, `stimulus` and `is_suspect`.
        lineups: The lineups to describe, as data or a design. By default, each of the model's
            conditions has as many lineups with the culprit, at every position, as without.
        size: The size of those default lineups, if not the largest that was fitted.
        stop: As in `Sequential`.
        lowest: The lowest rating at which a yes counts. At -1 the least sure no counts too.
    """

    def __init__(
        self,
        faces: Result,
        lineups: Any = None,
        *,
        size: int | None = None,
        stop: int = 0,
        lowest: int = 0,
    ) -> None:
        if not isinstance(faces, Result):
            raise InputError(
                f"A witness starts from a fitted model of faces, not a {type(faces).__name__}. "
                "Pass the result of fit(), sample() or at()."
            )
        source = FaceModel(faces if isinstance(faces, Changed) else Changed(faces), lowest)
        if lineups is None:
            lineups = _balanced(source, size)
        elif size is not None:
            raise InputError("These lineups have their own size. To change it, use what_if(size=).")
        elif not isinstance(lineups, pd.DataFrame) or {"face", "choice"} <= set(lineups):
            raise InputError("lineups= takes a table from `lineup.read` or `lineup.score`.")
        self.source, self.stop = source, stop
        self.binding = bind(Model(FaceByFace(stop, source=source)), lineups, design={})

    def what_if(self, *, times: Numbers = None, plus: Numbers = None, **settings: Any) -> Witness:
        """The same witness under another procedure, or with other parameters.

        Args:
            times, plus: Parameters of the model of faces, to multiply or to add to.
            **settings: A new value for such a parameter, for `stop` or `lowest`, or for a column
                of the lineups: `size`, `position`, `deadline` or a condition. A column may have a
                list of values. Given a `position`, an innocent suspect stands there too.
        """
        parameters = [each.name for each in self.source.result.family.parameters()]
        columns = [name for name in self.family.conditions if name != "target_present"]
        for name in settings:
            if name not in (known := [*columns, *parameters, "stop", "lowest"]):
                raise InputError(f'what_if cannot set "{name}". {suggest(name, known)}')
        to = {name: settings.pop(name) for name in parameters if name in settings}
        stop, lowest = settings.pop("stop", self.stop), settings.pop("lowest", self.source.lowest)
        design = self._design(None)
        if settings:
            design = _with_settings(self._conditions(design), settings)
        faces = self.source.result.further(to, times, plus)
        return Witness(faces, design, stop=stop, lowest=lowest)

    def values(self) -> Values:
        return self.source.result.values()

    def draw_values(self, draws: int, seed: int) -> Values:
        return self.source.result.draw_values(draws, seed)

    def problems(self) -> list[str]:
        return self.source.result.problems()

    def _evaluate(
        self, job: evaluation.Job, inputs: Inputs, values: Values | None = None, **more: Any
    ) -> Any:
        given = dict(inputs.given)
        answers = self.source.answers(given.pop("faces"), values)
        # Each draw's answers become rows of their own.
        shape = answers["answers"].shape[:2]
        rows = np.tile(np.arange(shape[1]), shape[0])
        inputs, more = take((inputs._replace(given=given), more), rows)
        inputs.given.update({name: x.reshape(-1, *x.shape[2:]) for name, x in answers.items()})
        found = super()._evaluate(job, inputs, _NO_VALUES, **more)
        return jax.tree.map(lambda leaf: leaf.reshape(*shape, *leaf.shape[2:]), found)

    def simulate(self, table: Any = None, *, seed: int = 0, guesses: bool = True) -> pd.DataFrame:
        """New lineups, each from simulated answers to its faces, with the ID's time in `rt`."""
        model = self.source.result
        return self._played(table, seed, lambda x: model.simulate(x, seed=seed, guesses=guesses))

    def predictive(self, draws: int = 100, seed: int = 0, table: Any = None) -> pd.DataFrame:
        return self._played(table, seed, lambda x: self.source.result.predictive(draws, seed, x))

    def _played(
        self, table: Any, seed: int, answer: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame:
        design = self._design(table)
        counts = np.rint(self.binding.counts(design)).astype(int)
        if not 0 < (faces := counts @ design["size"].to_numpy()) <= tables.limits.MAX_ROWS:
            raise InputError(
                f"That is {faces:,} faces to simulate, and it takes from 1 to "
                f"{tables.limits.MAX_ROWS:,}. Change the design's counts."
            )
        lineups = design.iloc[np.arange(len(design)).repeat(counts)]
        lineups = lineups.drop(columns="count", errors="ignore").reset_index(drop=True)
        size = lineups["size"].to_numpy()
        position = np.asarray(lineups.get("position", np.nan), float)
        anywhere = np.random.default_rng(seed).integers(1, size + 1)
        has_suspect = (lineups["target_present"] | lineups["designated"]).to_numpy(bool)
        place = np.where(has_suspect, np.where(np.isnan(position), anywhere, position) - 1, -1)
        lineup, face = np.nonzero(np.arange(size.max()) < size[:, None])
        answers = answer(self.source.rows(lineups.iloc[lineup], face + 1, face == place[lineup]))
        draws = len(answers) // len(face)

        def grid(values: Any) -> np.ndarray:
            filled = np.full((draws, len(size), size.max()), np.nan)
            filled[:, lineup, face] = np.reshape(np.asarray(values), (draws, -1))
            return filled.reshape(-1, size.max())

        steps, lowest = grid(self.source.step_of(answers)), self.source.lowest
        firm = max(self.stop, lowest) - 0.5 if self.stop else None
        picked = pick(steps, "first", lowest - 0.5, firm)
        is_id, chosen = picked >= 0, (np.arange(len(picked)), picked)
        kind = np.where(picked == np.tile(place, draws), "suspect", "filler")
        played = lineups.iloc[np.tile(lineups.index, draws)].reset_index(drop=True)
        played = played.assign(
            response=np.where(is_id, kind, "reject"),
            picked=np.where(is_id, picked + 1, np.nan),
            excluded=None,
        )
        if "rt" in answers:
            played["rt"] = np.where(is_id, grid(answers["rt"])[chosen], np.nan)
        if "draw" in answers:
            played["draw"] = np.arange(draws).repeat(len(size))
        return self.source.levels.put(played, np.where(is_id, steps[chosen].clip(0), np.nan))

    def blocks(self) -> list[Block]:
        rule = {"stop": self.stop, "lowest": self.source.lowest}
        options = "".join(f", {name}={value}" for name, value in rule.items() if value)
        predicted = self.predict()
        varied = [n for n in self.family.conditions if n in predicted and predicted[n].any()]
        return [
            f"Sequential lineups{options}, each face judged by {self.source.result.describe()}",
            self.notes(),
            predicted[[*varied, *predicted.filter(regex=_SUMMARY)]],
            "\n".join(self.problems()),
        ]


def _balanced(source: FaceModel, size: int | None) -> pd.DataFrame:
    fitted = source.fitted
    if size is None:
        size = int(fitted.filter(["face", "size"]).to_numpy().max(initial=1))
        if size == 1:
            raise InputError("The fitted table does not show a lineup's size. Pass size=.")
    names = [n for n in source.conditions if n not in ("target_present", "size", "position")]
    conditions = fitted[names].drop_duplicates() if names else fitted[[]][:1]
    if len(conditions) > _MOST_CONDITIONS:
        raise InputError(
            f"The fitted faces have {len(conditions):,} combinations of {', '.join(names)}. Pass "
            "lineups=, with target_present, size and the values to predict for."
        )
    kinds = pd.DataFrame({"target_present": [True, False], "count": _LINEUPS})
    design = conditions.merge(kinds.assign(designated=source.knows_innocent), how="cross")
    design.attrs = {}
    return _with_settings(design, {"size": size})


def _with_settings(design: pd.DataFrame, settings: dict[str, Any]) -> pd.DataFrame:
    """Each lineup at each value of the settings. Another size spreads the suspect evenly."""
    settings = {name: np.atleast_1d(value).tolist() for name, value in settings.items()}
    for name, values in settings.items():
        if not values:
            raise InputError(f"{name} needs a value, or a list of them.")
        for value in values if name in ("size", "position") else ():
            check_count(name, value)
    positions = settings.pop("position", None)
    for name, values in settings.items():
        design = _pooled(design, name).merge(pd.DataFrame({name: values}), how="cross")
    if positions is not None:
        # All IDs over the size is the false-ID rate only if the suspect may stand anywhere.
        return _placed(design.assign(designated=True), lambda size: positions)
    if "size" in settings or "designated" in settings:
        return _placed(design, lambda size: range(1, size + 1))
    return design


def _pooled(design: pd.DataFrame, over: str) -> pd.DataFrame:
    names = [name for name in design if name not in (over, "count")]
    return design.groupby(names, as_index=False, dropna=False, observed=True)["count"].sum()


def _placed(design: pd.DataFrame, places: Callable[[int], Sequence[int]]) -> pd.DataFrame:
    design = _pooled(design, "position")
    has_suspect = design["target_present"] | design["designated"].astype(bool)
    rows = zip(design["size"], has_suspect, strict=True)
    lists = [list(places(size)) if has_one else [np.nan] for size, has_one in rows]
    design = design.assign(position=lists, count=design["count"] / [len(each) for each in lists])
    return design.explode("position", ignore_index=True).astype({"position": float})
