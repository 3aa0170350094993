"""An LSTM that keeps all it can outside its loop, in large multiplications without padding."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import look_up
from nadia_jax.seq2seq import PyTree, Tokens
from nadia_jax.text.vocabulary import START, UNKNOWN

# (kernel, projected inputs [T, ..., 4H], all else that it reads) -> (outputs, fed [T, ..., F])
Loop = Callable[[jax.Array, jax.Array, PyTree], tuple[PyTree, jax.Array]]


class Carry(NamedTuple):
    cell: jax.Array
    hidden: jax.Array


def update(cell: jax.Array, gates: jax.Array) -> Carry:
    """The gates are in PyTorch's order. The forget gate starts open, by a bias of 1."""
    write, forget, candidate, read = jnp.split(gates, 4, axis=-1)
    cell = jax.nn.sigmoid(forget + 1) * cell + jax.nn.sigmoid(write) * jnp.tanh(candidate)
    return Carry(cell, jax.nn.sigmoid(read) * jnp.tanh(cell))


@functools.partial(jax.custom_vjp, nondiff_argnums=[0])
def recur(
    loop: Loop, kernel: jax.Array, projected: jax.Array, packing: Packing, rest: PyTree
) -> PyTree:
    """The outputs of `loop`, each of whose steps has the gates `projected + fed @ kernel`.

    `projected` is packed. So is the kernel's gradient, which is one multiplication after the
    loop, where automatic differentiation would make a thin one in each step.
    """
    return loop(kernel, packing.unpack(projected), rest)[0]


def _forward(
    loop: Loop, kernel: jax.Array, projected: jax.Array, packing: Packing, rest: PyTree
) -> tuple[PyTree, PyTree]:
    def run(projected: jax.Array, rest: PyTree) -> tuple[PyTree, jax.Array]:
        return loop(kernel, packing.unpack(projected), rest)

    outputs, pull_back, fed = jax.vjp(run, projected, rest, has_aux=True)
    return outputs, (pull_back, packing.pack(fed))


def _backward(loop: Loop, saved: PyTree, gradient: PyTree) -> PyTree:
    pull_back, fed = saved
    of_gates, of_rest = pull_back(gradient)
    # Folded into the multiplication, the transpose would halve its speed on a CPU.
    return jax.lax.optimization_barrier(fed.T) @ of_gates, of_gates, None, of_rest


recur.defvjp(_forward, _backward)


class Lstm(nnx.Module):
    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.input = nnx.Linear(inputs, 4 * hidden, rngs=rngs)
        self.recurrent = nnx.Linear(hidden, 4 * hidden, use_bias=False, rngs=rngs)

    def __call__(
        self, x: jax.Array, tokens: Tokens, reverse: bool = False
    ) -> tuple[jax.Array, jax.Array]:
        """The embeddings [..., T, D] of `tokens` to states [..., T, H], and the last real one."""
        mask = jnp.moveaxis(tokens.mask, -1, 0)
        packing = Packing.of(mask, tokens.capacity)
        projected = self.input(packing.pack(jnp.moveaxis(x, -2, 0)))
        loop = functools.partial(_read, reverse=reverse)
        states, last = recur(loop, self.recurrent.kernel[...], projected, packing, mask)
        return jnp.moveaxis(states, 0, -2), last


def _read(
    kernel: jax.Array, projected: jax.Array, mask: jax.Array, reverse: bool
) -> tuple[PyTree, jax.Array]:
    def step(carry: Carry, inputs: tuple[jax.Array, jax.Array]) -> tuple[Carry, PyTree]:
        gates, real = inputs
        new = update(carry.cell, gates + carry.hidden @ kernel)
        new = jax.tree.map(lambda a, b: jnp.where(real[..., None], a, b), new, carry)
        return new, (new.hidden, carry.hidden)

    empty = jnp.zeros((*mask.shape[1:], len(kernel)), projected.dtype)
    last, (states, fed) = jax.lax.scan(
        step, Carry(empty, empty), (projected, mask), reverse=reverse
    )
    return (states, last.hidden), fed


def shifted(ids: jax.Array) -> jax.Array:
    """What is read before each of `ids` [..., T] is predicted."""
    return jnp.roll(ids, 1, axis=-1).at[..., 0].set(START)


def beside(x: jax.Array, context: jax.Array) -> jax.Array:
    """Joins `context` [B, ..., C] to each of `x` [B, ..., D], over the inner axes that it lacks."""
    context = jnp.expand_dims(context, range(context.ndim - 1, x.ndim - 1)).astype(x.dtype)
    return jnp.concatenate([x, jnp.broadcast_to(context, (*x.shape[:-1], context.shape[-1]))], -1)


class Words(nnx.Embed):
    """Word embeddings. Ids past the table are a source's own unknown words."""

    def __init__(self, vocabulary: int, width: int, rngs: nnx.Rngs) -> None:
        # Flax's default shrinks with the width, and leaves an LSTM almost no signal to start on.
        super().__init__(vocabulary, width, embedding_init=nnx.initializers.normal(0.3), rngs=rngs)

    def __call__(self, inputs: jax.Array) -> jax.Array:  # type: ignore[override]
        return look_up(self, jnp.where(inputs < len(self.embedding), inputs, UNKNOWN))


class WordLogits(nnx.Module):
    """A linear map to the vocabulary. A tied one has the word embeddings for its kernel."""

    def __init__(self, width: int, vocabulary: int, rngs: nnx.Rngs, tied: bool = False) -> None:
        linear = nnx.Linear(width, vocabulary, rngs=rngs)
        self.kernel = None if tied else linear.kernel
        self.bias = nnx.Param(jnp.zeros(vocabulary))

    def __call__(self, x: jax.Array, words: Words) -> jax.Array:
        return (x @ self._kernel(words) + self.bias[...]).astype(jnp.float32)

    def mean(self, x: jax.Array, words: Words) -> jax.Array:
        """The mean logit, without making them all."""
        return x @ self._kernel(words).mean(axis=-1) + self.bias[...].mean()

    def _kernel(self, words: Words) -> jax.Array:
        return words.embedding[...].T if self.kernel is None else self.kernel[...]
