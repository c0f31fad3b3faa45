"""`sdtjax roc`: what lineups show without a model."""

import pandas as pd

from sdtjax import lineup, tables
from sdtjax.cli import methods
from sdtjax.cli.folder import Folder
from sdtjax.cli.options import Output, Reading
from sdtjax.cli.printing import show, tell
from sdtjax.cli.reading import read
from sdtjax.cli.report import Part, Picture, write_report
from sdtjax.cli.status import Status
from sdtjax.cli.summaries import data_sections
from sdtjax.errors import InputError

_TABLES = ("rates", "roc", "cac", "pauc", "tests")
_HEADINGS = {"rates": "Responses", "roc": "ROC", "cac": "Accuracy", "pauc": "Partial AUC"}


def roc(
    file: str,
    reading: Reading,
    output: Output,
    by: list[str],
    limit: float | None,
    base_rate: float,
    draws: int,
    seed: int,
) -> int:
    folder = Folder.of(output, [*_TABLES, "exclusions"], ["roc", "cac"])
    lineups = read(file, lineup, reading, by)
    found = {
        "rates": lineup.rates(lineups, by, draws=draws, seed=seed),
        "roc": lineup.roc(lineups, by, draws=draws, seed=seed),
        "cac": lineup.cac(lineups, by, base_rate=base_rate, draws=draws, seed=seed),
    }
    try:
        found["pauc"] = lineup.partial_auc(lineups, by, limit=limit, draws=draws, seed=seed)
    except InputError as error:  # curves that have no area are still worth showing
        if limit is not None:
            raise
        tell(f"No partial AUC. {error}")
    results = dict.fromkeys(_TABLES, pd.DataFrame())
    results |= {name: each.table for name, each in found.items()}
    results |= {"tests": found["pauc"].tests} if "pauc" in found else {}
    notes = found["roc"].notes
    blocks = [block for each in found.values() for block in (each.title, each.table, each.tests)]
    show(output, [*blocks, "\n".join(notes)], results, notes)
    if folder:
        folder.write_tables(**results, exclusions=tables.exclusions(lineups))
        sections = data_sections(file, lineups, by)
        for name, each in found.items():
            lead: Part = f"{each.title}."
            if name in ("roc", "cac"):
                lead = Picture(folder.write_figure(name, each.plot()), f"{each.title}.")
            sections[_HEADINGS[name]] = [lead, each.table, each.tests]
        sections |= methods.of_rocs(lineups, results["pauc"], base_rate, draws, seed)
        write_report(folder, "ROC analysis of lineups", sections)
    return Status.OK
