"""Results go to stdout, and what is said about them to stderr."""

import json
import sys
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sdtjax.cli.options import Output
from sdtjax.cli.wording import in_option_terms
from sdtjax.engine.display import Block, table_as_text


def tell(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(in_option_terms(sentence), file=sys.stderr)


def announce(work: str) -> None:
    """Compiling has no progress bar, so someone who is watching is told what the wait is for."""
    if sys.stderr.isatty():
        tell(f"{work}. A model that is new to this computer is compiled first.")


def show(
    output: Output,
    blocks: Sequence[Block],
    tables: dict[str, pd.DataFrame],
    remarks: Sequence[str] = (),
) -> None:
    """Print the blocks, or under --json the tables. `remarks` are what the tables leave out."""
    if output.json:
        records = {name: _records(table) for name, table in tables.items()}
        print(json.dumps(records, allow_nan=False, default=str))
        tell(*remarks)
    else:
        texts = (_as_text(block) for block in blocks if len(block))
        print("\n\n".join(texts), flush=True)


def _as_text(block: Block) -> str:
    return in_option_terms(block) if isinstance(block, str) else table_as_text(block)


def _records(table: pd.DataFrame) -> list[dict]:
    """JSON has no NaN and no infinity, so both are null."""
    absent = table.isna() | table.isin([np.inf, -np.inf])
    return table.astype(object).where(~absent, None).to_dict("records")
