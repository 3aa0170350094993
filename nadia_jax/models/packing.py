"""Keeps padding out of the matrix multiplications.

Only attention needs sequences side by side. Everything else in a transformer treats positions
alike, so it runs on the real tokens alone, packed into one [P, ...] array.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import struct

from nadia_jax.seq2seq import PyTree


class Packing(struct.PyTreeNode):
    """Moves arrays between the padded layout [..., D] and the packed layout [P, D]."""

    shape: tuple[int, ...] = struct.field(pytree_node=False)
    positions: jax.Array | None = None  # [P]: where each slot sits in the flat padded layout.
    slots: jax.Array | None = None  # [prod(shape)]: the inverse.
    chunk: int = struct.field(pytree_node=False, default=0)
    chunks: jax.Array | None = None  # How many of them hold real tokens.

    @classmethod
    def of(cls, mask: jax.Array, capacity: int | None) -> "Packing":
        """With no capacity, padding is kept and packing is a reshape."""
        if capacity is None:
            return cls(mask.shape)
        real = mask.ravel()
        (positions,) = jnp.nonzero(real, size=capacity, fill_value=real.size)
        return cls(mask.shape, positions, jnp.where(real, jnp.cumsum(real) - 1, capacity))

    @classmethod
    def in_chunks(cls, mask: jax.Array, chunk: int) -> "Packing":
        """For a count of real tokens that is known only at run time. It has no gradient.

        With a `chunk` of 0, or one that holds everything, padding is kept.
        """
        if not 0 < chunk < mask.size:
            return cls(mask.shape)
        packing = cls.of(mask, -(-mask.size // chunk) * chunk)
        return packing.replace(chunk=chunk, chunks=-(-mask.sum() // chunk))

    def map(self, function: Callable[..., PyTree], *packed: jax.Array) -> PyTree:
        """Applies what treats rows alike. Chunks without a real token are skipped, and give 0."""
        if self.chunks is None:
            return function(*packed)

        def fill(number: jax.Array, whole: PyTree) -> PyTree:
            first = number * self.chunk
            part = function(*(jax.lax.dynamic_slice_in_dim(x, first, self.chunk) for x in packed))
            return jax.tree.map(
                lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, first, 0),
                whole,
                part,
            )

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, *packed))
        return jax.lax.fori_loop(0, self.chunks, fill, zeros)

    def pack(self, padded: jax.Array) -> jax.Array:
        flat = padded.reshape(-1, *padded.shape[len(self.shape) :])
        return flat if self.positions is None else _permute(flat, self.positions, self.slots)

    def unpack(self, packed: jax.Array) -> jax.Array:
        flat = packed if self.slots is None else _permute(packed, self.slots, self.positions)
        return flat.reshape(*self.shape, *packed.shape[1:])


@jax.custom_vjp
def _permute(rows: jax.Array, index: jax.Array, inverse: jax.Array | None) -> jax.Array:
    """`rows[index]`, zero where the index is out of range.

    No row is taken twice, so the gradient is a gather by `inverse` and needs no scatter-add.
    """
    return jnp.take(rows, index, axis=0, mode="fill", fill_value=0)


_permute.defvjp(
    lambda rows, index, inverse: (_permute(rows, index, inverse), (index, inverse)),
    lambda saved, gradient: (_permute(gradient, saved[1], saved[0]), None, None),
)
