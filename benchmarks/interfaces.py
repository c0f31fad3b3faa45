"""Every family through every interface: python -m benchmarks.interfaces [FAMILY ...]

Each family has a process of its own, with no compilation cache. A cell is "first call / second
call", where the second is on other data of the same size, at a tenth, one and ten times the usual
size. A first call compiles only what earlier cells have not. For peers, see against_peers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.timing import duration, markdown_row, markdown_table, run_function, timed

_SUBJECTS, _REPLICATIONS = 8, 64
_LINEUP_ANALYSES = (
    "roc",
    "partial_auc",
    "cac",
    "diagnosticity",
    "posterior_guilt",
    "information_gain",
)
_TRIAL_ANALYSES = ("type2_roc", "plot_fit")


def _kernel(name: str, truth: dict[str, Any], table: Any) -> Any:
    """One value for each row of the table."""
    import jax

    import sdtjax as sdt

    if "size" in table:
        rule = getattr(sdt.lineup, "sequential" if name == "Ratings" else name.lower())
        mu, place = (
            truth["mu"] * table["target_present"].to_numpy(),
            [1] * (rule is sdt.lineup.sequential),
        )
        return jax.block_until_ready(
            rule(mu, truth["sigma"], truth["criteria"], table["size"][0].item(), *place)
        )
    kernels = {"Wiener": sdt.diffusion.wiener_logpdf, "Marker": sdt.diffusion.marker_logpdf}
    roles = [role for role in ("rt", "choice", "rating", "confidence_rt") if role in table]
    kernel = kernels.get(name, sdt.diffusion.two_stage_logpdf)
    return jax.block_until_ready(kernel(*(table[role].to_numpy() for role in roles), **truth))


def _calls(name: str, scale: float, folder: Path) -> dict[str, Callable[[int], Any]]:
    """By interface, a function of which data set to use."""
    import sdtjax as sdt
    from benchmarks.cases import RANGES, case

    model, design, ranges = own = case(name, scale)
    field, groups = getattr(sdt, RANGES[name][0]), case(name, scale, _SUBJECTS).design
    tables, fits, studies = {}, {}, {}
    calls: dict[str, Callable[[int], Any]] = {
        "simulate": lambda k: tables.update({k: model.simulate(design, own.truth, k)}),
        "simulate groups": lambda k: studies.update({k: model.simulate(groups, own.truth, k)}),
        "write": lambda k: tables[k].to_csv(folder / f"{k}.csv", index=False),
        "read": lambda k: field.read(folder / f"{k}.csv"),
        "kernel": lambda k: _kernel(name, own.truth, tables[k]),
        "fit": lambda k: fits.update({k: model.fit(tables[k])}),
        f"fit by {_SUBJECTS}": lambda k: model.fit(studies[k], by="subject").params,
        "predict": lambda k: fits[k].predict(),
        f"recover {_REPLICATIONS}": lambda k: sdt.recover(
            model, design, ranges, replications=_REPLICATIONS, seed=k
        ),
        "sample": lambda k: model.sample(tables[k]).summary(),
    }
    analyses = {"Sequential": _LINEUP_ANALYSES, "TwoStage": _TRIAL_ANALYSES}.get(name, ())
    calls |= {each: lambda k, each=each: getattr(field, each)(tables[k]) for each in analyses}
    if name == "TwoStage":
        calls["calibration"] = lambda k: field.calibration(tables[k], scale={1: 0.5, 4: 1})
        calls["hurdles"] = lambda k: field.hurdles(studies[k])
    if name == "Interrogation":  # it has no kernel of its own
        del calls["kernel"]
    return calls


def measure(name: str, scales: list[float], skip: list[str]) -> dict[str, list[list[float]]]:
    from sdtjax.catalog import FAMILIES

    command = next(key for key, entry in FAMILIES.items() if entry.class_name == name)
    found: dict[str, list[list[float]]] = {}
    for scale in scales:
        with tempfile.TemporaryDirectory() as folder:
            calls = _calls(name, scale, Path(folder))
            calls["sdtjax fit"] = partial(_command_line, command, Path(folder))
            for interface, call in calls.items():
                if not interface.startswith(tuple(skip)):
                    found.setdefault(interface, []).append(
                        [timed(partial(call, k))[1].wall for k in (0, 1)]
                    )
    return {interface: times for interface, times in found.items() if interface != "write"}


def _command_line(model: str, folder: Path, index: int) -> None:
    """A whole process. The second finds the compilation cache that the first left."""
    command = [sys.executable, "-m", "sdtjax", "fit", folder / f"{index}.csv", "--model", model]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    status = subprocess.run(command, env=environment, capture_output=True).returncode
    assert status in (0, 3), status  # a small data set need not converge


def main() -> None:
    from benchmarks.cases import RANGES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", default=list(RANGES))
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1, 10])
    parser.add_argument("--skip", nargs="+", default=[], metavar="INTERFACE")
    options = parser.parse_args()
    print(markdown_table(["family", "interface", *(f"x {scale:g}" for scale in options.scales)]))
    for name in options.families:
        arguments = {"name": name, "scales": options.scales, "skip": options.skip}
        environment = {"JAX_COMPILATION_CACHE_DIR": None, "MPLBACKEND": "Agg"}
        run = run_function("benchmarks.interfaces", "measure", arguments, environment=environment)
        for interface, times in run.result.items():
            print(markdown_row([name, interface, *(" / ".join(map(duration, t)) for t in times)]))
        print(markdown_row([name, "peak memory", f"{run.peak_memory / 1e9:.2f} GB"]), flush=True)


if __name__ == "__main__":
    main()
