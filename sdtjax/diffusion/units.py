"""Parameters in the names and units of Pleskac and Busemeyer, HDDM, HSSM and dynConfiR."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sdtjax.errors import InputError, suggest

Parameters = Mapping[str, Any]

# What scales with the noise.
_EVIDENCE = ("v", "a", "sv", "criteria", "markers", "svis", "sigvis", "muvis")
# At these values a parameter does nothing, so a system that lacks it loses nothing.
_NEUTRAL = {"v_ratio": 1, "v_bias": 0, "lam": 0}
_SECOND_STAGE = (
    *("tau", "tj", "criteria", "origin", "lam", "v_ratio", "markers", "rates"),
    *("weight", "svis", "sigvis", "muvis"),
)


@dataclass(frozen=True)
class _System:
    title: str
    names: dict[str, str]  # ours: theirs
    left_out: tuple[str, ...]  # outside what the system describes, and no part of the rest
    noise: float = 1.0
    half_boundary: bool = False
    absolute_start: bool = False  # in evidence, from the middle
    mean_delay: bool = False  # non-decision time is given by the middle of its range
    origin: str | None = None
    neutral: dict[str, float] = field(default_factory=dict)  # of theirs that we lack


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_HDDM = _same("v", "a", "sv") | {"w": "z", "t0": "t", "sw": "sz", "st0": "st", "lapse": "p_outlier"}
_SYSTEMS = {
    "paper": _System(
        "Pleskac and Busemeyer's model",
        {"v": "nu", "sv": "eta", "a": "theta", "w": "z", "sw": "s_z", "t0": "t_ed", "st0": "s_t"}
        | {"tj": "t_ej", **_same("tau", "criteria", "markers")},
        left_out=("lapse",),
        noise=0.1,
        half_boundary=True,
        absolute_start=True,
        mean_delay=True,
        origin="middle",
    ),
    "hddm": _System("HDDM", _HDDM, _SECOND_STAGE, mean_delay=True),
    "hssm": _System("HSSM", _HDDM, _SECOND_STAGE, half_boundary=True, mean_delay=True),
    "dynconfir": _System(
        "dynConfiR",
        _same("v", "a", "t0", "sv", "st0", "tau", "svis", "sigvis", "muvis")
        | {"w": "z", "sw": "sz", "lam": "lambda", "weight": "w", "criteria": "theta"},
        left_out=("lapse", "tj"),
        origin="start",
        neutral={"d": 0},
    ),
}


def to_units(params: Parameters, system: str) -> dict[str, Any]:
    """Our parameters as those of `system`: "paper", "hddm", "hssm" or "dynconfir".

    `params` maps the kernels' argument names to numbers or arrays, and may hold `origin`. What a
    system does not describe is left out, such as confidence in HDDM. What would make it a
    different model is refused.
    """
    target = _system(system)
    ours = {name: value for name, value in params.items() if name not in target.left_out}
    origin = ours.pop("origin", "middle")
    ours = _numbers(ours, target.names, _NEUTRAL, f"{target.title} has no counterpart of")
    if "criteria" in ours and origin != target.origin and not _starts_in_middle(ours):
        raise InputError(
            f'These criteria have origin="{origin}", but {target.title} has '
            f'origin="{target.origin}". The two agree only where w is 0.5 and sw is 0: '
            f'fit with TwoStage(origin="{target.origin}").'
        )
    theirs = {name: x * target.noise if name in _EVIDENCE else x for name, x in ours.items()}
    if target.absolute_start and ours.keys() & {"w", "sw"}:
        span = _needed(theirs, "a", "the start")
        theirs |= {n: (ours[n] - mid) * span for n, mid in (("w", 0.5), ("sw", 0)) if n in ours}
    if target.half_boundary and "a" in ours:
        theirs["a"] = theirs["a"] / 2
    if target.mean_delay and "t0" in ours:
        theirs["t0"] = ours["t0"] + ours.get("st0", 0) / 2
    return {target.names[name]: _plain(value) for name, value in theirs.items()}


def from_units(params: Parameters, system: str) -> dict[str, Any]:
    """The parameters of `system` as our kernels' arguments: the inverse of `to_units`.

    A noise other than the system's usual one goes in `params` as `s`. Numbered entries, such as
    dynConfiR's `v1`, `v2` and `theta1`, `theta2`, become arrays. Criteria come with their `origin`.
    """
    source = _system(system)
    known = {theirs: ours for ours, theirs in source.names.items()}
    given = _gather_numbered(dict(params.items()))
    noise = np.asarray(given.pop("s", source.noise), float)
    if np.any(noise <= 0):
        raise InputError(f"The noise s must be above 0, not {noise}.")
    given = _numbers(given, known, source.neutral, f"From {source.title}, we cannot convert")
    theirs = {known[name]: value for name, value in given.items()}
    if source.half_boundary and "a" in theirs:
        theirs["a"] = theirs["a"] * 2
    ours = {name: x / noise if name in _EVIDENCE else x for name, x in theirs.items()}
    if source.absolute_start and theirs.keys() & {"w", "sw"}:
        span = _needed(theirs, "a", "the start", called=source.names["a"])
        ours |= {n: theirs[n] / span + mid for n, mid in (("w", 0.5), ("sw", 0)) if n in theirs}
    if source.mean_delay and "t0" in theirs:
        ours["t0"] = theirs["t0"] - theirs.get("st0", 0) / 2
    origin = {"origin": source.origin} if "criteria" in ours else {}
    return {name: _plain(value) for name, value in ours.items()} | origin


def _system(name: str) -> _System:
    if str(name).casefold() not in _SYSTEMS:
        raise InputError(f'There are no units called "{name}". {suggest(name, _SYSTEMS)}')
    return _SYSTEMS[name.casefold()]


def _numbers(
    params: Parameters, known: Mapping[str, str], neutral: Mapping[str, float], refusal: str
) -> dict[str, np.ndarray]:
    """The known parameters as arrays. Any other must be at the value where it does nothing."""
    numbers = {}
    for name, value in params.items():
        if name in known:
            try:
                numbers[name] = np.asarray(value, float)
            except (TypeError, ValueError):
                raise InputError(f'Parameter "{name}" must be numbers, not {value!r}.') from None
        elif name not in neutral:
            raise InputError(f'{refusal} "{name}". {suggest(name, known)}')
        elif np.any(np.asarray(value) != neutral[name]):
            raise InputError(f'{refusal} "{name}", unless it is {neutral[name]}.')
    return numbers


def _gather_numbered(params: dict[str, Any]) -> dict[str, Any]:
    numbered: dict[str, dict[int, Any]] = {}
    for name in list(params):
        if match := re.fullmatch(r"(v|sv|theta|thetaLower|thetaUpper)([1-9]\d*)", str(name)):
            numbered.setdefault(match[1], {})[int(match[2])] = params.pop(name)
    for name, values in numbered.items():
        params[name] = np.stack([np.asarray(values[each]) for each in sorted(values)], axis=-1)
    if params.keys() >= {"thetaLower", "thetaUpper"}:
        # Indexed by the choice, so that criteria[choice] is what the kernel takes.
        params["theta"] = np.stack([params.pop("thetaLower"), params.pop("thetaUpper")], axis=-2)
    return params


def _starts_in_middle(params: Parameters) -> bool:
    return bool(np.all(params.get("w", 0.5) == 0.5) and np.all(params.get("sw", 0) == 0))


def _needed(params: Parameters, name: str, purpose: str, called: str | None = None) -> np.ndarray:
    if name not in params:
        raise InputError(f'Converting {purpose} needs "{called or name}" too.')
    return params[name]


def _plain(value: np.ndarray) -> float | np.ndarray:
    return float(value) if np.ndim(value) == 0 else value
