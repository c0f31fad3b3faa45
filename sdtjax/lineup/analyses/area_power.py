"""The test of two partial AUCs, in the form that `sdtjax.power` takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from sdtjax.engine.studies.replication import apportion
from sdtjax.errors import InputError, check_columns
from sdtjax.lineup.analyses.rocs import area_up_to, roc_points
from sdtjax.lineup.analyses.tally import Tally, count
from sdtjax.lineup.lineups import read


@dataclass(frozen=True)
class PartialAUCTest:
    """The bootstrap D test of `partial_auc`, between the two conditions in the column `by`."""

    by: str
    limit: float | None = None
    draws: int = 200

    def p_values(self, truth: Any, size: int, replications: int, seed: int) -> np.ndarray:
        check_columns(truth.table, [self.by])
        cells = truth.expected(keep=[self.by])
        design = truth.binding.design(cells).drop(columns="count")
        strata = list(design.groupby(list(design), dropna=False).indices.values())
        expected = cells["count"].to_numpy()
        totals = apportion(np.array([expected[own].sum() for own in strata]), size).astype(int)
        # What one lineup of each cell adds to the counts that an ROC is made from.
        cells = read(cells)
        unit = count(cells, cells.assign(count=1, draw=np.arange(len(cells))), [self.by])
        if len(unit.groups) != 2:
            raise InputError(f'"{self.by}" has {len(unit.groups)} values, and the test takes two.')

        def resample(rng: np.random.Generator, counts: np.ndarray, draws: int) -> np.ndarray:
            drawn = np.zeros((draws, len(counts)))
            for own, total in zip(strata, totals, strict=True):
                if total:
                    drawn[:, own] = rng.multinomial(total, counts[own] / counts[own].sum(), draws)
            return drawn

        def p_value(index: int) -> float:
            rng = np.random.default_rng([seed, size, index])
            study = resample(rng, expected, 1)
            studies = np.vstack([study, resample(rng, study[0], self.draws)])
            return self._test(replace(unit, counts=np.tensordot(studies, unit.counts[1:], 1)))

        return np.array([p_value(index) for index in range(replications)])

    def _test(self, counted: Tally) -> float:
        false_ids, hits = roc_points(counted)
        limit = min(false_ids[0, :, -1].min(), self.limit or 1)
        differences = np.diff(area_up_to(false_ids, hits, limit))[:, 0]
        error = differences[1:].std(ddof=1)
        return 2 * ndtr(-abs(differences[0]) / error) if error > 0 else np.nan
