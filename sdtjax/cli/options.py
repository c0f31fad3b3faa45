"""The groups of options that commands share, and the syntax of their values."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from sdtjax.catalog import FAMILIES
from sdtjax.errors import InputError


def option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description)


Text = str | None
Texts = list[str] | None
By = Annotated[Texts, option("COLUMN", "Work on each value of this column apart. Repeatable.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="The same seed repeats a result.")
]
Priors = Annotated[Texts, option("P=PRIOR", 'Replace a prior: "v=Normal(0, 2)". Repeatable.')]
File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A CSV, TSV, xlsx or Parquet file, or the name of a public data set."
    ),
]


@dataclass(frozen=True)
class Modelling:
    model: Annotated[str, option("NAME", f"One of: {', '.join(FAMILIES)}.", "--model", "-m")]
    formula: Annotated[
        Texts,
        option("F", 'Let a parameter vary: "v ~ 0 + C(level)". Repeatable.', "--formula", "-f"),
    ] = None
    fix: Annotated[Texts, option("P=X", "Hold a parameter at a value: w=0.5. Repeatable.")] = None
    timing: Annotated[
        Text, option("WHICH", "Two-stage models: free (the default), observed or simultaneous.")
    ] = None
    origin: Annotated[
        Text, option("WHICH", "Two-stage models: measure confidence from the middle or the start.")
    ] = None
    rejections: Annotated[
        Text, option("WHICH", "ratings: rejections are graded (the default) or pooled.")
    ] = None
    stop: Annotated[
        int | None, option("RATING", "sequential: a yes below this rating, from 0, is tentative.")
    ] = None
    procedure: Annotated[Text, option("COLUMN", "mixed: the column that picks the rule.")] = None
    rule: Annotated[
        Texts, option("LABEL=MODEL", "mixed: the rule for one procedure. Repeatable.")
    ] = None


@dataclass(frozen=True)
class Reading:
    column: Annotated[
        Texts,
        option(
            "ROLE=NAME",
            "The column for a role, such as rt=RT_dec, or one value, such as size=6. "
            "ROLE=None switches a role off. Repeatable.",
            "--column",
            "-c",
        ),
    ] = None
    bins: Annotated[
        Text, option("EDGES", "Confidence bins: edges such as 0,60,80,100, or how many.")
    ] = None
    closed: Annotated[
        Text, option("SIDE", "The edge that a bin includes: right (the default) or left.")
    ] = None
    missing: Annotated[
        Texts, option("CODES", "Codes for no answer: 9,99, or choice=9 for one role. Repeatable.")
    ] = None
    unit: Annotated[Text, option("s|ms", "The unit of times, if it is in doubt.")] = None
    decimal: Annotated[Text, option("MARK", "The decimal mark, if it is in doubt.")] = None
    sheet: Annotated[Text, option("NAME", "The sheet of a workbook.")] = None
    only: Annotated[
        Texts, option("COLUMN=VALUES", "Take only these rows: block=2,3,4. Repeatable.")
    ] = None
    surest: Annotated[
        Text, option("END", "Lineups: whether the highest or the lowest confidence is the surest.")
    ] = None
    present: Annotated[
        Text, option("LABEL", "Lineups: the label that means that the culprit was there.")
    ] = None
    responses: Annotated[
        Text, option("A,B,C", "Lineups: the labels of a suspect ID, a filler ID and a rejection.")
    ] = None
    score: Annotated[
        Text,
        option(
            "RULE",
            "Lineups with a row for each face: first, last, highest, showup or remaining.",
        ),
    ] = None
    threshold: Annotated[
        float | None, option("X", "With --score: an ID is a yes with confidence above this.")
    ] = None


@dataclass(frozen=True)
class AnyReading(Reading):
    """With the options for trials too."""

    upper: Annotated[Text, option("LABEL", "Trials: the choice at the upper boundary.")] = None
    rt_limits: Annotated[
        Text, option("MIN,MAX", "Trials: leave out times beyond these seconds: 0.2,5 or 0.2,")
    ] = None


@dataclass(frozen=True)
class Sampling:
    draws: Annotated[int, option("N", "Draws in each chain.")] = 1000
    chains: Annotated[int, option("N", "Chains, which run side by side.")] = 4
    warmup: Annotated[int, option("N", "Steps of tuning before the draws.")] = 500
    target_accept: Annotated[float, option("SHARE", "Raise it if draws diverge.")] = 0.85
    seed: Seed = 0


@dataclass(frozen=True)
class Planning:
    truth: Annotated[
        Texts,
        option(
            "P=X",
            "A true value (a=1.5), a range (v=0.5:2) or a list (criteria=1,1.5,2). Repeatable. "
            "[default: the pilot's estimates, or else draws from the priors]",
        ),
    ] = None
    condition: Annotated[
        Texts,
        option(
            "NAME=VALUES",
            "A column of the design: difficulty=1,2,3. All are crossed. Lineups have "
            "target_present=1,0 and size=6 unless you say otherwise. Repeatable.",
        ),
    ] = None
    trials: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Trials or lineups in one data set. [default: the pilot's, or else 500]",
        ),
    ] = None
    replications: Annotated[int, option("N", "How many data sets.")] = 1000
    by: Annotated[Texts, option("COLUMN", "Take true values from a pilot fit of each.")] = None
    checkpoints: Annotated[
        Path | None, option("DIR", "Save progress here, so that the same command resumes.")
    ] = None


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, typer.Option("--json", help="Print only the tables, as JSON.")] = False
    out: Annotated[
        Path | None, option("DIR", "Write tables, figures and an HTML report to this folder.")
    ] = None
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace those files if they are there.")
    ] = False


def with_groups(command: Callable[..., int]) -> Callable[..., None]:
    """Show Typer each field of a dataclass argument as an option, and exit with the status."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in members[name]})
        raise typer.Exit(command(**values))

    flat = [each for name in own for each in members.get(name, {name: own[name]}).values()]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def pairs(name: str, texts: Sequence[str] | None, example: str) -> dict[str, str]:
    """The values of an option that is written KEY=VALUE."""
    found: dict[str, str] = {}
    for text in texts or ():
        key, sign, value = (part.strip() for part in text.partition("="))
        if not (key and sign):
            raise InputError(f'{name} "{text}" needs a name, = and a value: {name} {example}.')
        if key in found:
            raise InputError(f"{name} has {key} twice. Give it once.")
        found[key] = value
    return found


def items(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def number(text: str, place: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f'{place}: "{text}" is not a number, such as 0.5.') from None
