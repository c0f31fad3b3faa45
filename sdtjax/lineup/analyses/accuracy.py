"""How often each response is made, and how far a suspect ID can be trusted."""

import numpy as np

from sdtjax import lineup, tables
from sdtjax.errors import InputError
from sdtjax.lineup.analyses.analysis import Analysis, Chart, tabulate
from sdtjax.lineup.analyses.cells import ABSENT, PRESENT, Positions, ratio
from sdtjax.lineup.analyses.guilt import check_base_rate, guilt_given
from sdtjax.lineup.analyses.source import Data, is_result
from sdtjax.lineup.analyses.tally import By, Tally, as_list, count, tally
from sdtjax.lineup.lineups import FILLER, REJECT, SUSPECT, read
from sdtjax.tables.coding import add_note
from sdtjax.tables.ratings import Bins, Scale, parse_bins, quantile_edges

_SIMULATED_STUDIES = 40


def rates(
    data: Data,
    by: By = (),
    *,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The rates of suspect IDs, filler IDs and rejections. The arguments are those of `roc`."""
    counted = tally(data, by, positions, draws, seed)
    totals = counted.counts.sum(axis=-1)
    kinds = [
        (kind, response) for kind in (PRESENT, ABSENT) for response in (SUSPECT, FILLER, REJECT)
    ]
    shares = [
        counted.rate(totals[:, :, kind, response], kind, of_suspects=response == SUSPECT)
        for kind, response in kinds
    ]
    outcomes = ["hit", "filler, present", "miss", "false ID", "filler, absent", "correct rejection"]
    lineups = counted.lineups[0][:, [kind for kind, _ in kinds]]
    table = tabulate(
        counted.groups,
        {"outcome": outcomes},
        {"rate": np.stack(shares, axis=-1)},
        level,
        {"lineups": lineups.round().astype(int)},
    )
    series = tuple(counted.groups)
    chart = Chart("outcome", "rate", "Outcome", "Share of lineups", series, is_joined=False)
    return Analysis("Response rates", table, chart, counted.notes)


def diagnosticity(
    data: Data,
    by: By = (),
    *,
    positions: Positions = None,
    cumulative: bool = False,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The hit rate over the false-ID rate, which is infinite where there are no false IDs.

    With `cumulative` it is given at each confidence level and above, which shows that it rises
    with caution alone. The other arguments are those of `roc`.
    """
    counted = tally(data, by, positions, draws, seed)
    shown = counted.id_levels() if cumulative else slice(1)
    hits, false_ids = (rate[..., shown] for rate in counted.suspect_rates(cumulative=True))
    table = tabulate(
        counted.groups,
        {"confidence": counted.levels[shown]} if cumulative else {},
        {"ratio": ratio(hits, false_ids)},
        level,
        {"hit_rate": hits[0], "false_id_rate": false_ids[0]},
    )
    names, title = tuple(counted.groups), "Diagnosticity ratio"
    x, xlabel = ("confidence", "Confidence, at least") if cumulative else (None, ", ".join(names))
    chart = Chart(x, "ratio", xlabel, title, names, is_smooth=counted.is_model)
    return Analysis(title, table, chart, counted.notes)


def cac(
    data: Data,
    by: By = (),
    *,
    base_rate: float = 0.5,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """The share of suspect IDs that are of the culprit, at each confidence level.

    `base_rate` is the share of lineups that hold the culprit, whatever the experiment's was. The
    other arguments are those of `roc`.
    """
    counted = tally(data, by, positions, draws, seed)
    return _accuracy(counted, "confidence", "Confidence", base_rate, level)


def rac(
    data: Data,
    by: By = (),
    *,
    bins: Bins = 4,
    base_rate: float = 0.5,
    positions: Positions = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Analysis:
    """`cac` by response time. `bins` are edges in seconds, or a number of quantiles of ID times.

    A `Witness` is simulated in `draws` studies (40), so its intervals are for a study of that size.
    """
    if isinstance(data, lineup.Witness):
        draws = _SIMULATED_STUDIES if draws is None else draws
        data = data.predictive(draws, seed) if draws else data.simulate(seed=seed, guesses=False)
    table = None if is_result(data) else read(data)
    if table is None or "rt" not in table:
        raise InputError(
            "This needs the time of each ID. Pass rt= to `read`, or give a Witness whose model of "
            "faces has times."
        )
    times, edges = table["rt"].to_numpy(), parse_bins(bins or 4, "right")
    is_timed = (table["response"] != "reject").to_numpy() & table["excluded"].isna().to_numpy()
    is_timed &= ~np.isnan(times)
    if not is_timed.any():
        raise InputError('No ID has a response time in "rt".')
    if not isinstance(edges, list):
        weights = table["count"].to_numpy() if "count" in table else np.ones(len(table))
        edges = quantile_edges(times[is_timed], weights[is_timed], edges or 1)
    scale = Scale.between(edges)
    timed = tables.with_rating_labels(table.assign(rating=scale.rate(times)), scale.labels)
    add_note(timed, "ratings", 'IDs with no time in the bins are "not rated".')
    counted = count(
        timed, timed if "draw" in timed else None, as_list(by, positions), positions, draws, seed
    )
    return _accuracy(counted, "time", "Response time (s)", base_rate, level)


def _accuracy(counted: Tally, name: str, xlabel: str, base_rate: float, level: float) -> Analysis:
    check_base_rate(base_rate)
    shown = counted.id_levels()
    hits, false_ids = (rate[..., shown] for rate in counted.suspect_rates(cumulative=False))
    ids = counted.counts[0, :, :, SUSPECT, shown]
    table = tabulate(
        counted.groups,
        {name: counted.levels[shown]},
        {"accuracy": guilt_given(hits, false_ids, base_rate)},
        level,
        {"hits": ids[:, PRESENT], "false_ids": ids[:, ABSENT]},
    )
    series = tuple(counted.groups)
    chart = Chart(
        name, "accuracy", xlabel, "Suspect-ID accuracy", series, is_smooth=counted.is_model
    )
    title = f"Suspect-ID accuracy by {name}, at a base rate of {base_rate:g}"
    return Analysis(title, table, chart, counted.notes)
