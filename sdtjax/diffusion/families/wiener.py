"""Choice and response time."""

from dataclasses import dataclass, replace

from jax import Array

from sdtjax.diffusion import wiener
from sdtjax.diffusion.families.base import Diffusion
from sdtjax.diffusion.families.starts import first_stage, unstack
from sdtjax.diffusion.simulators import decide
from sdtjax.engine.family import Arrays, Parameter, Params


@dataclass(frozen=True)
class Wiener(Diffusion):
    """The diffusion model of choice and response time. Formulas free `sv`, `sw` and `st0`."""

    enough_starts = 4
    citation = "Ratcliff (1978). A theory of memory retrieval. Psychological Review, 85, 59-108."

    def parameters(self) -> tuple[Parameter, ...]:
        shared = super().parameters()
        return tuple(replace(each, fixed=0) if each.name == "sv" else each for each in shared)

    def start(self, given: Arrays, response: Arrays, weight: Array, fixed: Params) -> list[Params]:
        return unstack(first_stage(given, response, weight, fixed))

    def log_density(self, params: Params, given: Arrays, response: Arrays) -> Array:
        return wiener.logpdf(response["rt"], response["choice"], self.process(params, given))

    def draw(self, key: Array, params: Params, given: Arrays) -> Arrays:
        rt, choice, _ = decide(key, self.process(params, given))
        return {"rt": rt, "choice": choice}
