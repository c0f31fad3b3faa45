"""A model, a design and true values for each family, shared by the benchmarks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import sdtjax as sdt

_LINEUP = {"mu": (1.2, 2.2), "sigma": (0.7, 1.2)}
_FIRST = {"v": (0.5, 2), "a": (1, 2), "t0": (0.2, 0.5), "w": (0.4, 0.6)}
_SECOND = _FIRST | {"sv": (1, 1.5), "tau": (0.3, 1), "criteria": ([0, 0.8, 1.6], [0.5, 1.3, 2.2])}
_VISIBLE = _SECOND | {"weight": (0.5, 0.8), "svis": 0.8, "sigvis": 0.5}
_MARKERS = {"markers": [-0.3, 0.3, 1.2, 1.9], "rates": [1.0, 1.0], "tj": 0.2, "sv": 1.0}

# Each has its family, its usual number of observations, and ranges of true values.
RANGES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "Sequential": ("lineup", 1000, _LINEUP | {"criteria": ([0.8, 1.2, 1.7], [1.1, 1.6, 2.1])}),
    "Independent": ("lineup", 1000, _LINEUP | {"criteria": ([1.2, 1.7, 2.2], [1.6, 2.1, 2.6])}),
    "Ensemble": ("lineup", 1000, _LINEUP | {"criteria": ([1.1, 1.5, 2], [1.4, 1.9, 2.3])}),
    "Integration": ("lineup", 1000, _LINEUP | {"criteria": ([0, 2, 4], [1, 3, 5])}),
    "Ratings": ("lineup", 300, _LINEUP | {"criteria": [-0.4, 0.2, 0.8, 1.3, 1.9]}),
    "Mixed": ("lineup", 1000, _LINEUP | {"criteria": ([1.1, 1.5, 2], [1.4, 1.9, 2.3])}),
    "Wiener": ("diffusion", 500, _FIRST),
    "TwoStage": ("diffusion", 1000, _SECOND),
    "DynaViTE": ("diffusion", 1000, _VISIBLE | {"lam": (0.2, 0.6)}),
    "DynWEV": ("diffusion", 1000, _VISIBLE),
    "Marker": ("diffusion", 1000, _FIRST | _MARKERS),
    "Interrogation": ("diffusion", 600, {"v": (0.5, 2), "bias": 0.1, "criteria": [0.4, 1.0]}),
}


class Case(NamedTuple):
    model: Any
    design: pd.DataFrame
    ranges: dict[str, Any]

    @property
    def truth(self) -> dict[str, Any]:
        """The middle of each range."""
        return {
            k: np.mean(x, axis=0) if isinstance(x, tuple) else x for k, x in self.ranges.items()
        }


def case(name: str, scale: float = 1, subjects: int | None = None, **fixed: Any) -> Case:
    """With `scale` times the usual number of observations, for each of `subjects`."""
    field, usual, ranges = RANGES[name]
    columns: dict[str, Any] = {"stimulus": [0, 1]}
    if field == "lineup":
        columns = {"target_present": [0, 1], "size": 1 if name == "Ratings" else 6}
    if name == "Interrogation":
        columns["rt"] = [0.2, 0.6, 1.5]
    options = ()
    if name == "Mixed":
        options = "procedure", {"sequential": "sequential", "simultaneous": "ensemble"}
        columns["procedure"] = list(options[1])
    cells = np.prod([np.size(values) for values in columns.values()])
    design = sdt.design(round(usual * scale / cells), subjects, **columns)
    return Case(sdt.Model(getattr(getattr(sdt, field), name)(*options), **fixed), design, ranges)


def hierarchical(people: int, trials: int) -> tuple[Any, pd.DataFrame]:
    """A Wiener model with `v`, `a` and `t0` by subject, and trials simulated from it."""
    model, design, _ = own = case("Wiener", trials / RANGES["Wiener"][1], people)
    model = model.update(*(f"{name} ~ 1 + (1 | subject)" for name in ("v", "a", "t0")))
    spreads = {"v|subject": 0.4, "a|subject": 0.2, "t0|subject": 0.2, "lapse": 0.01}
    return model, model.simulate(design, own.truth | spreads)
