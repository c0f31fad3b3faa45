"""`sdtjax fit` and `sdtjax sample`."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from sdtjax.cli import methods
from sdtjax.cli.estimates_plot import plot_estimates
from sdtjax.cli.folder import Folder
from sdtjax.cli.modelling import build, read_for
from sdtjax.cli.options import Modelling, Output, Reading, Sampling
from sdtjax.cli.printing import announce, show
from sdtjax.cli.report import Part, Picture, write_report
from sdtjax.cli.status import Status
from sdtjax.cli.summaries import data_sections
from sdtjax.engine.family import Categorical
from sdtjax.engine.results.fit import Fit
from sdtjax.errors import InputError

_TABLES = ("params", "stats", "predictions", "exclusions")
_FIGURES = ("fit", "estimates")
_GOODNESS = (
    "Goodness of fit. The p values are too rough where many cells are sparse, that is, expect "
    "fewer than five responses."
)


def fit(file: str, modelling: Modelling, reading: Reading, output: Output, by: list[str]) -> int:
    folder, model = folder_for_fit(output), build(modelling)
    table = read_for(model, file, reading, by)
    announce("Fitting")
    result = model.fit(table, by)
    _show(result, output)
    if folder:
        write_fit(result, file, folder)
    return status_of(result)


def sample(
    file: str,
    modelling: Modelling,
    reading: Reading,
    output: Output,
    sampling: Sampling,
    priors: list[str] | None,
) -> int:
    folder = Folder.of(output, [*_TABLES, "groups"], _FIGURES, "posterior.nc")
    model = build(modelling, priors)
    table = read_for(model, file, reading)
    announce("Sampling")
    result = model.sample(table, **asdict(sampling))
    _show(result, output)
    if folder:
        result.save(folder.file("posterior.nc"))
        folder.write_tables(groups=_groups(result))
        parts: methods.Sections = {
            "Model": ["Priors:", result.priors],
            "Estimates": ['Posterior means and SDs (se). "v|subject" is an SD between subjects.'],
        }
        _write(result, file, folder, parts | methods.of_posterior(result, sampling.warmup))
    return status_of(result)


def folder_for_fit(output: Output) -> Folder | None:
    return Folder.of(output, _TABLES, _FIGURES, "fit.nc")


def status_of(result: Any) -> Status:
    return Status.OK if result.converged else Status.NOT_CONVERGED


def _show(result: Any, output: Output) -> None:
    tables = {"params": result.params, "stats": result.stats}
    show(output, result.blocks(), tables, [result.notes(), *result.problems()])


def _groups(posterior: Any) -> pd.DataFrame:
    """Each subject's or item's parameters."""
    names = dict.fromkeys(term.groups.name for term in posterior.binding.group_terms)
    if not names:
        return posterior.params.iloc[:0]
    table = pd.concat([posterior.by(name) for name in names], ignore_index=True)
    return table[sorted(table, key=lambda column: column in posterior.params)]


def write_fit(result: Fit, file: str, folder: Folder) -> None:
    result.save(folder.file("fit.nc"))
    remarks = [block for block in result.blocks() if isinstance(block, str)]
    parts: methods.Sections = {
        "Estimates": [text for text in remarks if text.startswith(("bound", "unidentified"))]
    }
    if isinstance(result.family, Categorical) and result.stats["converged"].any():
        parts["Diagnostics"] = [_GOODNESS, result.goodness_of_fit()]
    _write(result, file, folder, parts | methods.of_fit(result))


def _write(result: Any, file: str, folder: Folder, parts: methods.Sections) -> None:
    """`parts` add to the sections that a fit and a posterior share."""
    folder.write_tables(params=result.params, stats=result.stats, exclusions=result.exclusions)
    estimates = folder.write_figure("estimates", plot_estimates(result.params))
    open_marks = " An open mark has none: see its status." * result.params["se"].hasnans
    caption = f"Estimates and 95% intervals.{open_marks}"
    fixed = pd.DataFrame(methods.fixed_values(result.binding).items(), columns=["fixed", "at"])
    sections = data_sections(file, result.table, result.binding.predictors) | {
        "Model": [result.model.describe(), fixed],
        "Estimates": [Picture(estimates, caption), result.params],
        "Diagnostics": [result.stats, *(result.problems() or ["Estimation converged."])],
        "Fit": [_write_predictions(result, folder)],
    }
    sections |= {name: [*sections.get(name, ()), *more] for name, more in parts.items()}
    title = methods.model_name(result.family)
    write_report(folder, title[0].upper() + title[1:], sections, result.problems())


def _write_predictions(result: Any, folder: Folder) -> Part:
    try:
        folder.write_tables(predictions=result.predict())
        plot = folder.write_figure("fit", result.plot())
    except InputError as error:  # a fit that failed still gets its report
        for name in ("predictions.csv", "fit.png", "fit.pdf"):
            folder.file(name).unlink(missing_ok=True)  # under --overwrite, those of an older fit
        return f"There is no plot of the fit. {error}"
    return Picture(plot, "Marks are the data. Lines and 95% bands are the model's predictions.")
