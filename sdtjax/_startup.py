"""Settings that JAX needs before its first computation, made without importing it."""

import contextlib
import os
import sys


def configure_jax() -> None:
    """Turn on float64, and give each CPU core a JAX device so that work can spread over them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    user_chose_devices = "JAX_NUM_CPU_DEVICES" in os.environ or (
        "host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    )
    jax = sys.modules.get("jax")
    if jax is None:
        os.environ["JAX_ENABLE_X64"] = "1"
        if not user_chose_devices:
            os.environ["JAX_NUM_CPU_DEVICES"] = str(cores or 1)
        return
    jax.config.update("jax_enable_x64", True)
    if not user_chose_devices and jax.config.jax_num_cpu_devices < 0:
        with contextlib.suppress(RuntimeError):  # JAX has computed already: its devices are fixed
            jax.config.update("jax_num_cpu_devices", cores or 1)
