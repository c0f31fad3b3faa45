"""Priors as a name and numbers, so that they print, save and load without running code."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sdtjax.errors import InputError, suggest

if TYPE_CHECKING:
    from numpyro.distributions import Distribution

_TRUNCATED = "TruncatedNormal"


class Prior(NamedTuple):
    """A NumPyro distribution's name and its arguments, in order: `Prior("Normal", (0, 1))`."""

    name: str
    numbers: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{number:.3g}' for number in self.numbers)})"

    @classmethod
    def of(cls, prior: Any) -> Prior:
        """From a `Prior`, a (name, numbers) pair or a NumPyro distribution of one number."""
        if isinstance(prior, tuple | list):
            return cls(str(prior[0]), tuple(map(float, prior[1])))
        import numpyro.distributions as dist

        if not isinstance(prior, dist.Distribution) or prior.shape() != ():
            raise InputError(
                f"A prior is a NumPyro distribution of one number, such as Normal(0, 1), "
                f"not {prior!r}."
            )
        if isinstance(getattr(prior, "base_dist", None), dist.Normal) and "Trunc" in repr(prior):
            limits = getattr(prior, "low", -np.inf), getattr(prior, "high", np.inf)
            return cls.of((_TRUNCATED, (prior.base_dist.loc, prior.base_dist.scale, *limits)))
        name = type(prior).__name__
        try:
            return cls.of((name, [getattr(prior, each) for each in _arguments(_named(name))]))
        except (AttributeError, TypeError) as error:
            raise InputError(
                f"A {name} prior cannot be written as a name and numbers. Use a plain "
                "distribution, such as Normal, TruncatedNormal, StudentT, Gamma or Beta."
            ) from error

    def support(self) -> tuple[float, float]:
        support = self.distribution().support
        lower, upper = (
            getattr(support, "lower_bound", -np.inf),
            getattr(support, "upper_bound", np.inf),
        )
        return float(lower), float(upper)

    def distribution(self) -> Distribution:
        import numpyro.distributions as dist

        if self.name != _TRUNCATED:
            return _named(self.name)(*self.numbers)
        loc, scale, *limits = self.numbers
        low, high = (limit if np.isfinite(limit) else None for limit in limits)
        return dist.TruncatedNormal(loc, scale, low=low, high=high)


def normal(mean: float, sd: float) -> Prior:
    return Prior("Normal", (mean, sd))


def half_normal(sd: float) -> Prior:
    return Prior("HalfNormal", (sd,))


def log_normal(median: float, log_sd: float) -> Prior:
    return Prior("LogNormal", (float(np.log(median)), log_sd))


def beta(successes: float, failures: float) -> Prior:
    return Prior("Beta", (successes, failures))


def _named(name: str) -> type[Distribution]:
    import numpyro.distributions as dist

    known = {
        key: value
        for key, value in vars(dist).items()
        if isinstance(value, type) and issubclass(value, dist.Distribution)
    }
    if name not in known:
        raise InputError(f'NumPyro has no distribution "{name}". {suggest(name, known)}')
    return known[name]


def _arguments(kind: type) -> list[str]:
    parameters = list(inspect.signature(kind.__init__).parameters.values())[1:]  # type: ignore[misc]
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
