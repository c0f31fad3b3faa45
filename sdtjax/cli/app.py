"""The commands, with their help. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from sdtjax import __version__
from sdtjax.cli.options import (
    AnyReading,
    By,
    File,
    Modelling,
    Output,
    Planning,
    Priors,
    Reading,
    Sampling,
    Seed,
    option,
    with_groups,
)

# Rich's help would take longer to import than all the rest.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_ROLES = """\b
Roles for --column. A column that has a role's name needs none.
  trials:  rt, choice, stimulus, correct, confidence, confidence_rt, deadline, subject
  lineups: target_present, response, size, confidence, position, picked, designated, count, subject
"""


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sdtjax {__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Models of decisions and confidence: eyewitness lineups and diffusion models.

    \b
    Examples:
      sdtjax demo
      sdtjax fit lineups.csv --model sequential --bins 0,60,80,100 --out results
      sdtjax fit --help

    The exit status is 0 for success, 2 for bad input and 3 for a fit that did not converge.
    """


@app.command(epilog=_ROLES)
@with_groups
def fit(
    file: File, modelling: Modelling, reading: AnyReading, output: Output, by: By = None
) -> int:
    """Fit a model by maximum likelihood.

    \b
    Examples:
      sdtjax fit lineups.csv --model independent --column size=6 --bins 0,60,80,100
      sdtjax fit trials.csv --model two-stage --column rt=RT --column choice=Key \\
          --formula "v ~ 0 + C(difficulty)" --fix w=0.5 --by subject --out results
    """
    from sdtjax.cli import estimating

    return estimating.fit(file, modelling, reading, output, by or [])


@app.command(epilog=_ROLES)
@with_groups
def sample(
    file: File,
    modelling: Modelling,
    reading: AnyReading,
    sampling: Sampling,
    output: Output,
    prior: Priors = None,
) -> int:
    """Sample the posterior of a model, which may be hierarchical.

    \b
    Examples:
      sdtjax sample lineups.csv --model ensemble --bins 0,60,80,100
      sdtjax sample trials.csv --model wiener --formula "v ~ conflict + (1 | subject)" \\
          --formula "a ~ 1 + (1 | subject)" --prior "v=Normal(0, 2)" --out results
    """
    from sdtjax.cli import estimating

    return estimating.sample(file, modelling, reading, output, sampling, prior)


@app.command(epilog=_ROLES)
@with_groups
def roc(
    file: File,
    reading: Reading,
    output: Output,
    by: By = None,
    limit: Annotated[
        float | None,
        option(
            "RATE", "The false-ID rate that ends the partial AUC. [default: the shortest ROC's]"
        ),
    ] = None,
    base_rate: Annotated[
        float, option("SHARE", "The share of lineups with the culprit, for accuracy.")
    ] = 0.5,
    draws: Annotated[int, option("N", "Bootstrap samples, or 0 for no intervals.")] = 2000,
    seed: Seed = 0,
) -> int:
    """Describe lineups: ROC, partial AUC and accuracy by confidence.

    \b
    Examples:
      sdtjax roc lineups.csv --bins 0,60,80,100
      sdtjax roc lineups.csv --by procedure --out results
    """
    from sdtjax.cli import describing

    return describing.roc(file, reading, output, by or [], limit, base_rate, draws, seed)


@app.command(epilog=_ROLES)
@with_groups
def recover(
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="Pilot data, whose design is copied.")
    ] = None,
    *,
    modelling: Modelling,
    plan: Planning,
    prior: Priors = None,
    seed: Seed = 0,
    reading: AnyReading,
    output: Output,
) -> int:
    """Check that a planned study can recover its parameters.

    \b
    Examples:
      sdtjax recover --model sequential --trials 1000 --truth mu=1:2 --truth sigma=0.7:1.2 \\
          --truth criteria=1.2,1.6,2.1
      sdtjax recover pilot.csv --model wiener --by subject --trials 200 --out results
    """
    from sdtjax.cli import recovering

    return recovering.run(file, modelling, plan, reading, output, prior, seed)


@app.command()
def demo(
    out: Annotated[
        Path, option("DIR", "The folder for its files. Later runs get a numbered one inside it.")
    ] = Path("sdtjax-demo"),
    seed: Seed = 0,
) -> None:
    """Simulate a study of each kind, fit it, and write its report.

    It needs no network, and prints the true values beside the estimates.
    """
    from sdtjax.cli import demonstration

    raise typer.Exit(demonstration.run(out, seed))
