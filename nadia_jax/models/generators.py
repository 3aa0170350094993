"""G pointer-generators on one encoder, as a `seq2seq.Model`.

Their decoders' weights are stacked on a leading axis and computed together. Output n of a source
belongs to generator n mod G, so N is always a multiple of G.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models.lstm import Lstm, Words, beside, shifted
from nadia_jax.models.packing import Packing
from nadia_jax.models.pointer import Encoded, Pointer, Sizes, State
from nadia_jax.models.transformer import Dropout
from nadia_jax.seq2seq import LogProbs, PyTree, Tokens
from nadia_jax.text.vocabulary import START


class LstmMemory(NamedTuple):
    encoded: Encoded
    keys: jax.Array  # [G, B, S, H], for each generator's attention.
    codes: jax.Array  # [B or 1, K, code]. Code n mod K joins every input of output n.


class Generators(nnx.Module):
    start_id = START

    def __init__(self, sizes: Sizes, rngs: nnx.Rngs) -> None:
        self.sizes = sizes
        self.words = Words(sizes.vocabulary, sizes.embedding, rngs)
        self.forward = Lstm(sizes.embedding, sizes.hidden, rngs)
        self.backward = Lstm(sizes.embedding, sizes.hidden, rngs)
        self.merge = nnx.Linear(2 * sizes.hidden, sizes.hidden, rngs=rngs)
        keys = jax.random.split(rngs.params(), sizes.generators)
        self.decoders = jax.vmap(lambda key: Pointer(sizes, nnx.Rngs(key)))(keys)

    def codes(self, source: Tokens) -> jax.Array:
        """What sets a source's outputs apart, beside their decoders. Here, nothing."""
        return jnp.zeros((1, 1, 0))

    def encode(self, source: Tokens, key: jax.Array | None = None) -> LstmMemory:
        x = Dropout(self.sizes.dropout, key)(self.words(source.ids))
        both = self.forward(x, source), self.backward(x, source, reverse=True)
        states, summary = (jnp.concatenate(part, axis=-1) for part in zip(*both, strict=True))
        packing = Packing.of(source.mask, source.capacity)
        states = self.merge(packing.pack(states))
        keys = jax.vmap(lambda decoder: packing.unpack(decoder.keys(states)))(self.decoders)
        encoded = Encoded(source, packing.unpack(states), self.merge(summary))
        return LstmMemory(encoded, keys, self.codes(source))

    def log_probs(
        self,
        memory: LstmMemory,
        targets: Tokens,
        key: jax.Array | None = None,
        read: jax.Array | None = None,
    ) -> LogProbs:
        """The decoders are fed the ids `read`, if given, in place of the targets' own.

        Each generator has an equal share of the targets' capacity.
        """
        x = self._inputs(memory, shifted(targets.ids if read is None else read))
        count = self.sizes.generators
        targets = targets.replace(capacity=targets.capacity and targets.capacity // count)

        def one(decoder: Pointer, keys: jax.Array, own: PyTree, key: jax.Array | None) -> LogProbs:
            x, targets = own
            dropout = Dropout(self.sizes.dropout, key)
            return decoder.log_probs(memory.encoded, keys, self.words, dropout(x), targets, dropout)

        dropout_keys = None if key is None else jax.random.split(key, count)
        found = jax.vmap(one)(self.decoders, memory.keys, self._apart((x, targets)), dropout_keys)
        return _together(found)

    def start(self, memory: LstmMemory, n: int, length: int) -> State:
        each = n // self.sizes.generators
        state = jax.vmap(lambda decoder: decoder.start(memory.encoded, each))(self.decoders)
        return _together(state)

    def step(
        self, memory: LstmMemory, state: State, tokens: jax.Array, position: jax.Array
    ) -> tuple[jax.Array, State]:
        own = self._apart((state, self._inputs(memory, tokens)))

        def one(decoder: Pointer, keys: jax.Array, own: PyTree) -> tuple[jax.Array, State]:
            return decoder.step(memory.encoded, keys, self.words, *own)

        return _together(jax.vmap(one)(self.decoders, memory.keys, own))

    def _inputs(self, memory: LstmMemory, ids: jax.Array) -> jax.Array:
        """[B, N, ...] to each word's embedding, joined to its output's code."""
        outputs, count = ids.shape[1], memory.codes.shape[1]
        codes = jnp.tile(memory.codes, (1, -(-outputs // count), 1))[:, :outputs]
        return beside(self.words(ids), codes)

    def _apart(self, tree: PyTree) -> PyTree:
        """[B, N, ...] to [G, B, N / G, ...]."""
        count = self.sizes.generators
        return jax.tree.map(
            lambda x: jnp.moveaxis(x.reshape(len(x), -1, count, *x.shape[2:]), 2, 0), tree
        )


class Noisy(Generators):
    """Its codes are draws from a standard normal. A training step puts in draws of its own."""

    def __init__(self, sizes: Sizes, draws: int, rngs: nnx.Rngs) -> None:
        super().__init__(sizes, rngs)
        self.draws = draws

    def codes(self, source: Tokens) -> jax.Array:
        """Seeded by the source's words, so that its batch mates and padding change nothing."""
        powers = jnp.cumprod(jnp.full(source.ids.shape[-1], 1_000_003, jnp.uint32))
        seeds = jnp.sum(source.ids.astype(jnp.uint32) * powers, axis=-1, where=source.mask)
        shape = self.draws, self.sizes.code
        return jax.vmap(lambda seed: jax.random.normal(jax.random.key(seed), shape))(seeds)


def with_noise(memory: LstmMemory, draws: int, key: jax.Array) -> LstmMemory:
    """`memory` with that many fresh codes for each source."""
    shape = len(memory.encoded.summary), draws, memory.codes.shape[-1]
    return memory._replace(codes=jax.random.normal(key, shape))


def _together(tree: PyTree) -> PyTree:
    """The inverse of `_apart`."""
    return jax.tree.map(lambda x: jnp.moveaxis(x, 0, 2).reshape(x.shape[1], -1, *x.shape[3:]), tree)
