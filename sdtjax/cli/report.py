"""One HTML page that needs no other file: sections of sentences, tables and figures."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
from jinja2 import Environment, PackageLoader

from sdtjax import __version__
from sdtjax.cli.folder import REPORT, Folder
from sdtjax.cli.printing import tell
from sdtjax.cli.wording import in_option_terms
from sdtjax.engine.display import table_as_html

_MOST_ROWS = 2000


class Picture(NamedTuple):
    path: Path
    caption: str


Part: TypeAlias = str | pd.DataFrame | Picture


def write_report(
    folder: Folder, title: str, sections: Mapping[str, Sequence[Part]], warnings: Sequence[str] = ()
) -> None:
    pages = Environment(loader=PackageLoader("sdtjax.cli", ""), autoescape=True)
    page = pages.get_template("report.html").render(
        title=title,
        version=__version__,
        warnings=[in_option_terms(sentence) for sentence in warnings],
        sections={name: [_shown(x) for x in parts if len(x)] for name, parts in sections.items()},
    )
    folder.file(REPORT).write_text(page, encoding="utf-8")
    tell(f"Wrote {folder.file(REPORT)}, with its tables and figures beside it.")


def _shown(part: Part) -> dict[str, str]:
    if isinstance(part, Picture):
        return {"png": b64encode(part.path.read_bytes()).decode(), "caption": part.caption}
    if isinstance(part, str):
        return {"text": in_option_terms(part)}
    cut = f"{len(part):,} rows, of which the middle ones are not shown."
    return {"table": table_as_html(part, _MOST_ROWS), "caption": cut * (len(part) > _MOST_ROWS)}
