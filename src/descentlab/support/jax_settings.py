"""JAX's precision and its compiler's options, set for our own work and not for the host's."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax

#: Those of JAX's settings that change what our own code computes.
SETTINGS = (
    "jax_default_device",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_random_seed_offset",
    "jax_threefry_partitionable",
)


def current_settings() -> tuple[Any, ...]:
    return tuple(getattr(jax.config, name) for name in SETTINGS)


def quickly_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit`, for what runs once or twice and would take longer to compile well than to run."""
    return jax.jit(function, compiler_options=compiler_options(is_light=True))


def compiler_options(is_light: bool) -> dict[str, Any]:
    """XLA settings for one program alone. They cut the compile time of a small one."""
    if jax.default_backend() == "gpu":
        # Timing rival kernels for each product takes ten times as long as the rest of a compile.
        return {"xla_gpu_autotune_level": 0}
    if jax.default_backend() != "cpu":
        return {}
    light = {"xla_backend_optimization_level": 1, "xla_cpu_parallel_codegen_split_count": 1}
    # XLA keeps to 256 bits even where the processor has more, which costs a step up to a third.
    return {"xla_cpu_prefer_vector_width": 512} | (light if is_light else {})


def in_use(precision: str) -> AbstractContextManager[Any]:
    """It is a setting of the thread, which leaves the host program's own alone."""
    return jax.enable_x64(precision == "float64")
