"""The `sdtjax` command. Nothing heavy is imported until a command runs, so help is quick."""

import atexit
import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence

from sdtjax.cli.app import app
from sdtjax.cli.status import Status
from sdtjax.cli.wording import in_option_terms
from sdtjax.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    _prepare_process()
    try:
        app(arguments, prog_name="sdtjax")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (InputError, OSError) as error:
        print(f"Error: {in_option_terms(str(error))}", file=sys.stderr)
        return Status.BAD_INPUT
    return Status.OK


def _prepare_process() -> None:
    from platformdirs import user_cache_path

    # Imports and tracing make many objects that live to the end, where no search need visit them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):  # with no cache, a second run is only slower
            cache = user_cache_path("sdtjax", appauthor=False) / "compiled"
            cache.mkdir(parents=True, exist_ok=True)
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a label
        sys.stdout.reconfigure(errors="backslashreplace")
