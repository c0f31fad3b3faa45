"""What the stopping rule of a sequential lineup does to its ROC."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sdtjax import tables
from sdtjax.errors import InputError
from sdtjax.lineup.analyses.analysis import Analysis, Chart, tabulate
from sdtjax.lineup.analyses.cells import PRESENT, Positions, ratio
from sdtjax.lineup.analyses.rocs import roc_chart, roc_of
from sdtjax.lineup.analyses.source import Data, check_lineup_model, is_result, lineup_tables
from sdtjax.lineup.analyses.tally import By, Tally, as_list, count
from sdtjax.lineup.changed import Changed
from sdtjax.lineup.faces import Sequences
from sdtjax.lineup.lineups import FILLER, read
from sdtjax.lineup.scoring import score
from sdtjax.lineup.witness import Witness
from sdtjax.tables.coding import add_note
from sdtjax.tables.ratings import Bins

_STEPS = 10  # on each side of a continuous confidence scale
_STRENGTHS = np.arange(-4, 5.25, 0.25)


def binary_roc(
    data: Data,
    by: By = (),
    *,
    thresholds: Sequence[float] | None = None,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The hit and false-ID rates of the first face above each threshold, from the strictest down.

    A witness who says yes to anything picks the first face, so the curve bends back to
    (1 / size, 1 / size).

    Args:
        data: A table of faces, or a model's result.
        thresholds: By default, steps over the whole scale. For faces they are values of signed
            confidence, for a lineup model places of its lowest criterion, and for a `Witness`
            values of its `lowest`.

    The other arguments are those of `roc`.
    """
    counted = _by_threshold(data, by, thresholds, 1, positions, draws, seed)
    hits, false_ids = (rate[..., 0] for rate in counted.suspect_rates(cumulative=True))
    table = tabulate(counted.groups, {}, {"false_id_rate": false_ids, "hit_rate": hits}, level)
    table = table.sort_values("threshold", ascending=False, kind="stable", ignore_index=True)
    chart = roc_chart(tuple(as_list(by, positions)), counted.is_model)
    return Analysis("Binary ROC: the first face above each threshold", table, chart, counted.notes)


def stopping_rocs(
    data: Data,
    thresholds: Sequence[float],
    by: By = (),
    *,
    bins: Bins = None,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """One confidence ROC for each stopping threshold. Each ends on the binary ROC.

    `bins` are edges of signed confidence; a model keeps its own ratings. The other arguments are
    those of `binary_roc`.
    """
    counted = _by_threshold(data, by, thresholds, bins, positions, draws, seed)
    curves = roc_of(counted, level)
    # Ratings below a curve's threshold add no IDs, and would only repeat its last point.
    table = curves.table.drop_duplicates([*counted.groups, "false_id_rate", "hit_rate"])
    title = "Confidence ROC for each stopping threshold"
    return Analysis(title, table.reset_index(drop=True), curves.chart, curves.notes)


def _by_threshold(
    data: Data,
    by: By,
    thresholds: Sequence[float] | None,
    bins: Bins,
    positions: Positions,
    draws: int | None,
    seed: int,
) -> Tally:
    if thresholds is not None and not len(thresholds):
        raise InputError("thresholds= is empty. Give one or more.")
    names = as_list([*as_list(by), "threshold"], positions)
    if is_result(data):
        expected = _expected_by_threshold(
            data, as_list(by, positions), thresholds, bins, draws, seed
        )
        return count(*expected, names, positions, draws, seed)
    sequences = Sequences.of(data)
    if "confidence" not in sequences.faces:
        raise InputError(
            "Thresholds need each answer's confidence. Pass confidence= to `read_faces`."
        )
    steps = _steps(sequences.signed())
    chosen = np.unique(steps[:-1] if thresholds is None else thresholds)
    edges = np.union1d(steps, chosen) if bins is None else bins
    scored = pd.concat(
        score(sequences.faces, threshold=each, bins=1).assign(threshold=each) for each in chosen
    )
    scored.attrs = {}
    scored = read(scored.drop(columns="rating"), edges)
    add_note(
        scored, "ratings", "The ID is the first face with signed confidence above the threshold."
    )
    return count(scored, None, names, positions, draws, seed)


def _expected_by_threshold(
    result: Data,
    keep: list[str],
    thresholds: Sequence[float] | None,
    bins: Bins,
    draws: int | None,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    check_lineup_model(result)
    if bins is not None and not np.array_equal(bins, 1):
        raise InputError("A model has its own ratings, so leave out bins=.")
    moved = _with_thresholds(result, thresholds, is_binary=bins is not None)
    pairs = {step: lineup_tables(each, keep, draws, seed) for step, each in moved.items()}

    def joined(part: int) -> pd.DataFrame | None:
        own = {step: table for step, pair in pairs.items() if (table := pair[part]) is not None}
        return pd.concat(own[step].assign(threshold=step) for step in own) if own else None

    return joined(0), joined(1)


def _with_thresholds(
    result: Data, thresholds: Sequence[float] | None, is_binary: bool
) -> dict[float, Data]:
    if isinstance(result, Witness):
        steps = result.source.steps if thresholds is None else thresholds
        return {step: result.what_if(lowest=step) for step in steps}
    criteria = result.parameters()["criteria"]
    criteria = criteria.reshape(-1, criteria.shape[-1]).mean(axis=0)
    if thresholds is None:
        # A sum of faces has a wider scale than one face.
        thresholds = (_STRENGTHS * max(1, np.ceil(criteria.max() / 4))).tolist()
    is_kept = (np.arange(len(criteria)) >= result.family.rejections_rated) & (not is_binary)
    return {
        step: Changed(result).further(
            {"criteria": np.where(is_kept, criteria.clip(step), step), "shift": 0}
        )
        for step in thresholds
    }


def _steps(signed: np.ndarray) -> np.ndarray:
    """Thresholds from below the surest no up to the surest yes."""
    values = np.unique(signed[~np.isnan(signed)]) + 0.0
    if len(values) > 2 * _STEPS + 2:
        values = np.abs(values).max() * np.arange(-_STEPS, _STEPS + 1) / _STEPS
    return np.append(values[0] - 1, values)


def filler_siphoning(
    data: Data,
    by: By = (),
    *,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """At each position, the share of witnesses who picked a filler before they saw the culprit.

    Beside it are the hit rate, and the hit rate among those who got that far. Fillers that
    nobody would pick siphon off nothing. The arguments are those of `roc`.
    """
    names = as_list([*as_list(by), "position"])
    table, stacked = lineup_tables(data, names, draws, seed)
    marked = None if stacked is None else _mark_early(stacked)
    counted = count(_mark_early(table), marked, names, positions, draws, seed)
    early = counted.counts[:, :, PRESENT, FILLER, -1]
    hits = counted.suspect_rates(cumulative=True)[0][..., 0]
    measures = {
        "siphoned": counted.rate(early, PRESENT),
        "hit_rate": hits,
        "hit_rate_if_reached": np.minimum(ratio(hits, 1 - counted.share(early, PRESENT)), 1),
    }
    series = tuple(name for name in names if name != "position")
    ylabel = "Filler ID before the culprit (share)"
    chart = Chart(
        "position", "siphoned", "Culprit's position", ylabel, series, False, counted.is_model
    )
    return Analysis(
        "Filler siphoning", tabulate(counted.groups, {}, measures, level), chart, counted.notes
    )


def _mark_early(lineups: pd.DataFrame) -> pd.DataFrame:
    """Lineups whose `rating` is 1 where the ID came before the suspect."""
    fillers = tables.usable(lineups).query("response == 'filler'")
    if "position" not in lineups or "picked" not in lineups or fillers["picked"].isna().any():
        raise InputError("This needs the suspect's `position` and the `picked` face of every ID.")
    is_early = (lineups["picked"] < lineups["position"]).astype(float)
    marked = tables.with_rating_labels(lineups.assign(rating=is_early), ["later", "earlier"])
    add_note(marked, "ratings", "")
    return marked
