"""From the modelling options to a `Model`."""

import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from sdtjax import catalog
from sdtjax.cli.options import Modelling, Reading, items, number, pairs
from sdtjax.cli.reading import read
from sdtjax.engine.family import Family
from sdtjax.engine.model import Model
from sdtjax.engine.priors import Prior
from sdtjax.errors import InputError

# A family's fields, and the options that set them.
_OPTIONS = {name: name for name in ("timing", "origin", "rejections", "stop")}
_OPTIONS |= {"column": "procedure", "rules": "rule"}


def build(modelling: Modelling, priors: list[str] | None = None) -> Model:
    model = Model(_family(modelling))
    fixed = {}
    for name, text in pairs("--fix", modelling.fix, "w=0.5").items():
        numbers = [number(each, f"--fix {name}") for each in items(text)]
        fixed[model.parameter(name).name] = numbers if len(numbers) > 1 else numbers[0]
    named = pairs("--prior", priors, '"v=Normal(0, 2)"')
    chosen = {name: prior(text, f"--prior {name}") for name, text in named.items()}
    return Model(model.family, *modelling.formula or (), priors=chosen, **fixed)


def read_for(model: Model, file: str, reading: Reading, by: Sequence[str] = ()) -> pd.DataFrame:
    """The kind of table that `model` takes."""
    field = catalog.find(type(model.family).__name__).field
    return read(file, field, reading, [*by, *model.columns()])


def _family(modelling: Modelling) -> Family:
    kind = catalog.find(modelling.model).family
    own = {each.name for each in fields(kind)}
    given: dict[str, Any] = {field: getattr(modelling, name) for field, name in _OPTIONS.items()}
    given = {field: value for field, value in given.items() if value is not None}
    for field in given.keys() - own:
        raise InputError(f"--model {modelling.model} has no --{_OPTIONS[field]}. Leave it out.")
    if "rules" in own:
        if not given.keys() >= {"column", "rules"}:
            raise InputError(
                "--model mixed needs a column and a rule for each of its labels, as in "
                "--procedure format --rule seq=sequential --rule sim=ensemble."
            )
        given["rules"] = pairs("--rule", given["rules"], "sim=ensemble")
    return kind(**given)


def prior(text: str, place: str) -> Prior:
    """From "Normal(0, 1)", which is looked up by name and never run."""
    if not (match := re.fullmatch(r"(\w+)\s*\((.*)\)", text)):
        raise InputError(f'{place}: "{text}" is not a distribution, such as "Normal(0, 1)".')
    found = Prior(match[1], tuple(number(each, place) for each in items(match[2])))
    try:
        Prior.of(found.distribution()).distribution().validate_args()
    except InputError:
        raise
    except (TypeError, ValueError, AssertionError):
        raise InputError(
            f"{place}: {match[1]} cannot take these numbers. Give NumPyro's arguments, in order."
        ) from None
    return found
