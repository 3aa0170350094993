"""The machine's rate of matrix multiplication, which no job can exceed."""

import timeit

import jax
import jax.numpy as jnp


def gflops(precision: str) -> float:
    """The best of several large products, on all local devices."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    shape = jax.local_device_count(), size, size
    square = jax.pmap(lambda x: x @ x)
    matrices = square(jax.random.normal(jax.random.key(0), shape, jnp.dtype(precision)))
    seconds = min(timeit.repeat(lambda: square(matrices).block_until_ready(), number=1, repeat=12))
    return 2 * size * matrices.size / seconds / 1e9
