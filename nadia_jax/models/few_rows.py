"""Products of a few rows with large weights, which is most of a search's work.

XLA's CPU kernels repack a product's right side on every call, and read its left side as it lies.
So the weights go on the left. The barriers keep the compiler from turning the product back.
"""

from collections.abc import Iterable, Mapping

import jax
import jax.numpy as jnp
from flax import nnx
from jax.lax import optimization_barrier

from nadia_jax.models.unread import Unread


def product(weights: jax.Array, x: jax.Array) -> jax.Array:
    """`x @ weights.T`, with `x` rounded to the type of the weights."""
    # A CPU without bfloat16 widens the weights, and all at once unless they wait for `x`.
    weights, columns = optimization_barrier((weights, x.T.astype(weights.dtype)))
    summed = jnp.matmul(weights, columns, preferred_element_type=jnp.float32)
    return optimization_barrier(summed).T.astype(x.dtype)


class Turned(nnx.Module):
    """A linear layer whose kernel is transposed once, outside any loop that calls it."""

    def __init__(self, linear: nnx.Linear) -> None:
        self.weights = nnx.Param(optimization_barrier(linear.kernel[...].T))
        self.bias = linear.bias

    def __call__(self, x: jax.Array) -> jax.Array:
        return product(self.weights[...], x) + (0 if self.bias is None else self.bias[...])


def turn(module: nnx.Module, *names: str) -> None:
    """Replaces the linear layers of those names."""
    for name in names:
        setattr(module, name, Turned(getattr(module, name)))


def turned(weights: Mapping[str, jax.Array], names: Iterable[str]) -> Unread:
    """The weights of those `names` for a model with `Turned` layers. Some may be turned already."""

    def read(name: str) -> jax.Array:
        if name in weights:
            return weights[name]
        return optimization_barrier(weights[name.removesuffix("weights") + "kernel"].T)

    return Unread(names, read)
