"""Inputs that both sides read."""

from typing import Any

import jax
import jax.numpy as jnp
import pandas as pd

import sdtjax as sdt


def dataset_file(name: str) -> str:
    return str(sdt.datasets.path(name).resolve())


def kernel_arguments(params: dict[str, Any]) -> dict[str, Any]:
    """With criteria c1 to c3 as one array. They are measured from the start, as dynConfiR's are."""
    if "c1" not in params:
        return params
    rest = dict(params)
    criteria = jnp.stack([jnp.asarray(rest.pop(name)) for name in ("c1", "c2", "c3")], axis=-1)
    return rest | {"criteria": criteria, "origin": "start"}


def write_trials(file: str, params: dict[str, float], count: int) -> int:
    sample = sdt.diffusion.two_stage_sample if "tau" in params else sdt.diffusion.wiener_sample
    drawn = sample(jax.random.key(0), **kernel_arguments(params), shape=(count,))
    columns = dict(zip(("rt", "choice", "rating"), drawn, strict=False))
    pd.DataFrame(jax.device_get(columns), dtype=float).to_csv(file, index=False)
    return count
