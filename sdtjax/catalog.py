"""The families by name, for the command line and for `load`. Listing them imports no JAX."""

from __future__ import annotations

from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from sdtjax import diffusion, lineup
from sdtjax.errors import InputError, suggest

if TYPE_CHECKING:
    from sdtjax.engine.family import Family


class Entry(NamedTuple):
    field: ModuleType
    class_name: str
    title: str  # as a methods section would name the model

    @property
    def family(self) -> type[Family]:
        return getattr(self.field, self.class_name)


FAMILIES = {
    "sequential": Entry(lineup, "Sequential", "first-above-criterion model of sequential lineups"),
    "independent": Entry(lineup, "Independent", "independent observations model of lineups"),
    "ensemble": Entry(lineup, "Ensemble", "ensemble model of lineups"),
    "integration": Entry(lineup, "Integration", "integration model of lineups"),
    "ratings": Entry(lineup, "Ratings", "signal detection model of confidence ratings"),
    "mixed": Entry(lineup, "Mixed", "signal detection model with a rule for each procedure"),
    "wiener": Entry(diffusion, "Wiener", "diffusion model of choice and response time"),
    "two-stage": Entry(diffusion, "TwoStage", "two-stage dynamic signal detection model"),
    "dynavite": Entry(diffusion, "DynaViTE", "dynamical visibility, time and evidence model"),
    "dynwev": Entry(diffusion, "DynWEV", "dynamical weighted evidence and visibility model"),
    "marker": Entry(diffusion, "Marker", "two-stage model with optional stopping at markers"),
    "interrogation": Entry(diffusion, "Interrogation", "diffusion model of choice at a set time"),
}


def find(name: str) -> Entry:
    """The family with this command-line name or class name, in any letter case."""
    for known, entry in FAMILIES.items():
        if name.casefold() in (known, entry.class_name.casefold()):
            return entry
    raise InputError(f'There is no model "{name}". {suggest(name, FAMILIES)}')


def load(path: str | PathLike[str], family: Family | type[Family] | None = None) -> Any:
    """The fit or posterior that `save` wrote to `path`. No text in the file is run as code.

    A result of your own family needs `family`: its class, or an instance. Without it you get an
    `Archive`, which has the tables and draws but cannot predict.
    """
    from sdtjax.engine.saving import storage

    return storage.load(path, family, [entry.family for entry in FAMILIES.values()])
