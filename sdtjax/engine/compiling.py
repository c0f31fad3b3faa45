"""How the engine's outermost functions are compiled, which is most of the wait for a small job."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax

# JAX 0.10 is the last for Python 3.11. Its older code generator compiles in half the time, and
# without this pass it keeps the barriers that let our kernels be vectorised, as later ones do.
_FOR_OLD_JAX = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_disable_hlo_passes": "cse_barrier_expander",
}


def compiled(static: int, runs_once: bool = False) -> Callable[[Callable], Callable]:
    """`jax.jit`, with the first `static` arguments as its key. What runs once is not optimised."""

    def decorate(function: Callable) -> Callable:
        @cache  # on first use, since asking for the backend fixes JAX's devices
        def jitted() -> Callable:
            options: dict[str, Any] = {}
            if jax.default_backend() == "cpu":
                options |= _FOR_OLD_JAX if jax.__version_info__ < (0, 11) else {}
                options |= {"xla_backend_optimization_level": 0} if runs_once else {}
            return jax.jit(function, static_argnums=range(static), compiler_options=options or None)

        return wraps(function)(lambda *arguments: jitted()(*arguments))

    return decorate
