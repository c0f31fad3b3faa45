"""The diffusion behind each row of a fit or a scenario."""

import pandas as pd

from sdtjax.diffusion.families.base import Diffusion
from sdtjax.engine.family import Arrays, Params
from sdtjax.engine.results.result import Result
from sdtjax.errors import InputError


def diffusion_family(result: Result) -> Diffusion:
    family = getattr(result, "family", None)
    if not isinstance(family, Diffusion):
        raise InputError(
            "This needs a diffusion model with values: a fit of Wiener, TwoStage or Marker, or "
            "Model(...).at(design, params)."
        )
    return family


def parameters_and_given(result: Result, rows: pd.DataFrame) -> tuple[Params, Arrays]:
    """What the family's methods take, for usable `rows` at the result's central values."""
    return dict(result.parameters(rows)), diffusion_family(result).given(rows)
