"""`sdtjax fit` and `sdtjax sample`."""

from typing import Any

import pandas as pd

from sdtjax import catalog
from sdtjax.cli import methods
from sdtjax.cli.estimates_plot import plot_estimates
from sdtjax.cli.folder import Folder
from sdtjax.cli.modelling import build
from sdtjax.cli.options import Modelling, Output, Reading
from sdtjax.cli.printing import show
from sdtjax.cli.reading import read
from sdtjax.cli.report import Part, Picture, write_report
from sdtjax.cli.status import Status
from sdtjax.cli.summaries import data_sections
from sdtjax.engine.fit import Fit
from sdtjax.errors import InputError

_TABLES = ("params", "stats", "predictions", "exclusions")
_FIGURES = ("fit", "estimates")


def fit(file: str, modelling: Modelling, reading: Reading, output: Output, by: list[str]) -> int:
    folder, model = folder_for(output, "fit.nc"), build(modelling)
    result = model.fit(read(file, catalog.find(modelling.model).field, reading), by)
    _show(result, output)
    if folder:
        write_fit(result, file, folder)
    return status_of(result)


def folder_for(output: Output, saved: str) -> Folder | None:
    return Folder.of(output, _TABLES, _FIGURES, saved)


def status_of(result: Any) -> Status:
    return Status.OK if result.converged else Status.NOT_CONVERGED


def _show(result: Any, output: Output) -> None:
    tables = {"params": result.params, "stats": result.stats}
    show(output, result.blocks(), tables, [result.notes(), *result.problems()])


def write_fit(result: Fit, file: str, folder: Folder) -> None:
    result.save(folder.file("fit.nc"))
    _write(result, file, folder, [], methods.of_fit(result))


def _write(
    result: Any, file: str, folder: Folder, priors: list[Part], described: methods.Sections
) -> None:
    folder.write_tables(params=result.params, stats=result.stats, exclusions=result.exclusions)
    estimates = folder.write_figure("estimates", plot_estimates(result.params))
    fixed = pd.DataFrame(methods.fixed_values(result).items(), columns=["fixed", "at"])
    # A result prints its title and notes, its estimates with remarks, and then its statistics.
    _, _, *blocks = result.blocks()
    remarks = [block for block in blocks[:-1] if isinstance(block, str)]
    sections = data_sections(file, result.table, result.binding.predictors) | {
        "Model": [result.model.describe(), fixed, *priors],
        "Estimates": [blocks[0], *remarks, Picture(estimates, "Estimates and 95% intervals.")],
        "Diagnostics": [result.stats, *(result.problems() or ["No problem was found."])],
        "Fit": [_write_predictions(result, folder)],
    }
    title = methods.model_name(result.family)
    write_report(folder, title[0].upper() + title[1:], sections | described, result.problems())


def _write_predictions(result: Any, folder: Folder) -> Part:
    try:
        folder.write_tables(predictions=result.predict())
        plot = folder.write_figure("fit", result.plot())
    except InputError as error:  # a fit that failed still gets its report
        return f"There is no plot of the fit. {error}"
    return Picture(plot, "Marks are the data. Lines and 95% bands are the model's predictions.")
