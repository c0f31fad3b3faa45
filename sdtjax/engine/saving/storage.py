"""A result as one netCDF file. It holds numbers and text: no pickle, and nothing that is run.

The model and the table are bound again on loading. The labelled tables are saved too, so that the
file stays readable where that cannot be done.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from platform import python_version
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
import xarray as xr

from sdtjax.engine.binding.bound import bind
from sdtjax.engine.family import Family
from sdtjax.engine.model import Model
from sdtjax.engine.results.fit import Fit
from sdtjax.engine.results.posterior import Posterior
from sdtjax.engine.saving.archive import Archive
from sdtjax.engine.saving.packing import hashable, pack, to_json, unpack
from sdtjax.errors import InputError

FORMAT_VERSION = 1
_PACKAGES = ("sdtjax", "jax", "numpyro", "optax", "formulae", "numpy", "pandas")


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in _PACKAGES}


def save(result: Any, path: str | PathLike[str]) -> None:
    """Write a fit or a posterior. A file that is there already is replaced whole, or not at all."""
    path = Path(path).expanduser()
    tree = _as_tree(result)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
            draft = Path(folder) / "result.nc"
            tree.to_netcdf(draft, engine="h5netcdf")
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Name a file in a folder that exists."
        ) from None


def _as_tree(result: Any) -> xr.DataTree:
    arrays: dict[str, Any] = {}
    state = {
        each.name: _split(getattr(result, each.name), each.name, arrays)
        for each in fields(result)
        if each.name != "binding"
    }
    about = {
        "format": "sdtjax",
        "format_version": FORMAT_VERSION,
        "kind": type(result).__name__,
        "versions": to_json(versions()),
        "model": to_json(_describe(result.model) | {"by": result.binding.members.columns}),
        "state": to_json(state),
        "printed": repr(result).replace("\0", ""),
    }
    groups = {
        "/": xr.Dataset(attrs=about),
        "data": xr.Dataset({"arrow": ("byte", pack(result.table))}),
        "params": _labelled(result.params),
        "stats": _labelled(result.stats),
        "arrays": _unlabelled(arrays),
        "check": _labelled(_coefficients(result)),
    }
    if isinstance(result, Posterior):  # under ArviZ's names, so that it opens the file too
        groups |= {name: _writable(group) for name, group in result._groups().items()}
        groups["/"].attrs["seed"] = result.seed
    return xr.DataTree.from_dict(groups)


def _writable(draws: xr.Dataset) -> xr.Dataset:
    """netCDF has no labels of mixed types, and no slash in a name."""
    text = {name: x.astype(str) for name, x in draws.coords.items() if x.dtype.kind not in "biuf"}
    names = {name: str(name).replace("/", "_") for name in draws.variables if "/" in str(name)}
    return draws.assign_coords(text).rename(names)


def _describe(model: Model) -> dict[str, Any]:
    family = model.family
    options = {each.name: getattr(family, each.name) for each in fields(family) if each.repr}
    plain = {name: value for name, value in options.items() if _survives_json(value)}
    return {
        "family": type(family).__name__,
        "package": type(family).__module__.split(".")[0],
        "options": plain,
        "unsaved_options": sorted(options.keys() - plain.keys()),
        "formulas": [formula.text for formula in model.formulas.values()],
        "fixed": model.fixed,
        "priors": model.priors,
    }


def _survives_json(value: Any) -> bool:
    return hashable(json.loads(to_json(value))) == value


def _coefficients(result: Any) -> pd.DataFrame:
    """What a result that is bound again must reproduce."""
    central = np.nan_to_num(result.values().coefficients).sum(axis=0)
    return result.binding.labels.assign(coefficient=central)


def _split(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, Mapping) or hasattr(value, "_asdict"):
        items = (value if isinstance(value, Mapping) else value._asdict()).items()
        return {"named": {key: _split(each, f"{name}.{key}", arrays) for key, each in items}}
    if isinstance(value, tuple | list):
        return [_split(each, f"{name}.{place}", arrays) for place, each in enumerate(value)]
    if np.ndim(value):
        arrays[name] = np.asarray(value)
        return {"array": name}
    return value


def _join(saved: Any, arrays: xr.DataTree, kind: Any = None) -> Any:
    """The reverse. `kind` is the type that the result declares for the value."""
    if isinstance(saved, list):
        return tuple(_join(each, arrays) for each in saved)
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        return arrays[saved["array"]].to_numpy()
    is_record = hasattr(kind, "_fields")
    kinds = get_type_hints(kind) if is_record else {}
    parts = {key: _join(each, arrays, kinds.get(key)) for key, each in saved["named"].items()}
    return kind(**parts) if is_record else parts


def _unlabelled(arrays: dict[str, np.ndarray]) -> xr.Dataset:
    return xr.Dataset(
        {name: ([f"{name}:{k}" for k in range(x.ndim)], x) for name, x in arrays.items()}
    )


def _labelled(table: pd.DataFrame) -> xr.Dataset:
    """Columns as variables that any netCDF reader shows. What is not a number is text."""
    variables = {}
    for place, (name, column) in enumerate(table.items()):
        values = column.to_numpy()
        if values.dtype.kind not in "biuf":
            values = np.array([str(cell).replace("\0", "") for cell in column], dtype=object)
        is_legal = str(name).isidentifier() and name != "row"
        key = name if is_legal else f"column-{place}"
        variables[key] = ("row", values, {"long_name": str(name)})
    return xr.Dataset(variables)


def _table(group: Any) -> pd.DataFrame:
    columns = group.data_vars.values()
    return pd.DataFrame({each.attrs["long_name"]: each.to_numpy() for each in columns})


def load(
    path: str | PathLike[str], family: Family | type[Family] | None, known: Sequence[type[Family]]
) -> Any:
    """A fit or a posterior, or else an `Archive`. `known` are the package's own families."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="access") as opened:
            if opened.attrs.get("format") != "sdtjax":
                raise InputError(f"{path.name} was not saved by sdtjax. Open it with xarray.")
            tree = opened.load()
        if (found := int(tree.attrs["format_version"])) > FORMAT_VERSION:
            raise InputError(
                f"{path.name} has format version {found}, and this sdtjax reads up to "
                f"{FORMAT_VERSION}. Update sdtjax."
            )
        return _from_tree(tree, family, known)
    except InputError:
        raise
    except Exception as error:  # HDF5, Arrow and JSON each have their own
        raise InputError(
            f"{path.name} is damaged, or is not a result that save() wrote "
            f"({type(error).__name__}: {error}). Fit the model again."
        ) from error


def _from_tree(tree: xr.DataTree, given: Any, known: Sequence[type[Family]]) -> Any:
    saved, table = json.loads(tree.attrs["model"]), unpack(tree["data/arrow"].to_numpy())
    used = json.loads(tree.attrs["versions"])
    if given is None and saved["package"] == "sdtjax":
        given = next((each for each in known if each.__name__ == saved["family"]), None)
    if given is None:
        reason = f"To use the model too, load it with family={saved['family']}."
    else:
        options = _options(saved, given)
        try:
            family = given(**options) if isinstance(given, type) else given
            return _rebuild(tree, saved, family, table)
        except (ValueError, TypeError, KeyError) as error:
            reason = f"The model, saved by sdtjax {used['sdtjax']}, cannot be rebuilt: {error}"
    draws = tree["posterior"].to_dataset() if "posterior" in tree.children else None
    params, stats = _table(tree["params"]), _table(tree["stats"])
    return Archive(params, stats, table, draws, used, tree.attrs["printed"], reason)


def _options(saved: dict[str, Any], given: Any) -> dict[str, Any]:
    """Those of the saved family, if `given` can stand for it."""
    name, kind = saved["family"], given if isinstance(given, type) else type(given)
    if not issubclass(kind, Family) or kind.__name__ != name:
        raise InputError(f"The saved model's family is {name}, not {kind.__name__}. Pass that.")
    options = {key: hashable(value) for key, value in saved["options"].items()}
    if given is kind:
        if unsaved := ", ".join(saved["unsaved_options"]):
            raise InputError(f"A file cannot hold {unsaved}. Pass family={name}(...) with it.")
        return options
    for key, value in options.items():
        if getattr(given, key, None) != value:
            raise InputError(f"The saved {name} has {key}={value!r}. Pass the same, or the class.")
    return options


def _rebuild(tree: Any, saved: dict[str, Any], family: Family, table: pd.DataFrame) -> Any:
    model = Model(family, *saved["formulas"], priors=saved["priors"], **saved["fixed"])
    binding, expected = bind(model, table, hashable(saved["by"])), _table(tree["check"])
    if binding.labels.to_numpy().tolist() != expected[list(binding.labels)].to_numpy().tolist():
        raise InputError("its parameters are not those that were saved.")
    kind: Any = {"Fit": Fit, "Posterior": Posterior}[tree.attrs["kind"]]
    kinds, state = get_type_hints(kind), json.loads(tree.attrs["state"])
    result = kind(binding, **{k: _join(v, tree["arrays"], kinds[k]) for k, v in state.items()})
    if not np.allclose(_coefficients(result)["coefficient"], expected["coefficient"]):
        raise InputError("its estimates no longer mean what they did.")
    return result
