"""A saved result whose model cannot be rebuilt: its tables, and what it printed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from sdtjax.engine.display import Block, Printable

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False, eq=False)
class Archive(Printable):
    params: pd.DataFrame
    stats: pd.DataFrame
    table: pd.DataFrame
    draws: xr.Dataset | None  # of a posterior
    versions: dict[str, str]
    printed: str
    reason: str  # why it is not a fit or a posterior

    def blocks(self) -> list[Block]:
        return [self.reason, self.printed]

    def __getattr__(self, name: str) -> Any:
        reason = self.__dict__.get("reason", "")
        raise AttributeError(f"An Archive has params, stats, table and draws, not {name}. {reason}")
