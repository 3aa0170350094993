"""BART (Lewis et al. 2020), as a `seq2seq.Model`."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models import few_rows
from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import (
    DecoderLayer,
    Dropout,
    EncoderLayer,
    KeysValues,
    Sizes,
    layer_norm,
    look_up,
)
from nadia_jax.seq2seq import ENDED, LogProbs, Tokens

POSITION_OFFSET = 2  # The published position tables begin with two unused rows.
Layer = TypeVar("Layer", EncoderLayer, DecoderLayer)


@dataclass(frozen=True)
class BartConfig:
    vocabulary: int
    positions: int
    encoder: Sizes
    decoder: Sizes
    start_id: int
    scale_embedding: bool = False
    dropout: float = 0.1


class Memory(NamedTuple):
    layers: list[KeysValues]  # [B, H, S, K] for each decoder layer's cross-attention.
    mask: jax.Array  # [B, 1, 1, S]


Cache = list[KeysValues]  # [B, N, H, T, K] for each decoder layer's self-attention.


class Stack(nnx.Module, Generic[Layer]):
    """The encoder's or the decoder's own parameters."""

    def __init__(self, layer: type[Layer], sizes: Sizes, positions: int, rngs: nnx.Rngs) -> None:
        rows = positions + POSITION_OFFSET
        self.positions = nnx.Embed(rows, sizes.width, rngs=rngs)
        self.norm = layer_norm(sizes, rngs)
        self.layers: nnx.List[Layer] = nnx.List([layer(sizes, rngs) for _ in range(sizes.layers)])


class Bart(nnx.Module):
    chunk = 0  # The rows that a step multiplies at once; 0 is all. See `for_search`.

    def __init__(self, config: BartConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        # One table serves the encoder, the decoder and the output. Holding it twice would untie it.
        self.tokens = nnx.Embed(config.vocabulary, config.encoder.width, rngs=rngs)
        self.logits_bias = nnx.Param(jnp.zeros(config.vocabulary))
        self.encoder = Stack(EncoderLayer, config.encoder, config.positions, rngs)
        self.decoder = Stack(DecoderLayer, config.decoder, config.positions, rngs)

    @property
    def start_id(self) -> int:
        return self.config.start_id

    def for_search(self) -> "Bart":
        """A CPU is near its peak on 32 rows, so it gains from each such chunk that it skips.

        An accelerator needs all the rows it can get, and a toy would only compile for longer.
        """
        gains = jax.default_backend() == "cpu" and self.config.decoder.width >= 256
        return self.in_chunks(32) if gains else self

    def in_chunks(self, chunk: int) -> "Bart":
        """The same function with no gradient, which skips padding and outputs that have ended."""
        model = nnx.clone(self)
        model.chunk = chunk
        for layer in model.decoder.layers:
            few_rows.turn(layer.attention, "query", "key", "value", "output")
            few_rows.turn(layer.cross_attention, "query", "output")
            few_rows.turn(layer.feed_forward, "expand", "contract")
        return model

    def encode(self, source: Tokens, key: jax.Array | None = None) -> Memory:
        dropout = Dropout(self.config.dropout, key)
        packing = Packing.of(source.mask, source.capacity)
        if self.chunk:
            packing = Packing.in_chunks(source.mask, 4 * self.chunk)
        mask = source.mask[:, None, None, :]
        x = dropout(self._embed(self.encoder, source.ids, 0, packing))
        for layer in self.encoder.layers:
            x = layer(x, packing, mask, dropout)
        seen = [layer.cross_attention.keys_values(x, packing) for layer in self.decoder.layers]
        return Memory(seen, mask)

    def logits(self, memory: Memory, targets: Tokens, key: jax.Array | None = None) -> jax.Array:
        """Teacher-forced logits, [P, V], packed as `targets` is."""
        dropout = Dropout(self.config.dropout, key)
        packing = Packing.of(targets.mask, targets.capacity)
        inputs = jnp.roll(targets.ids, 1, axis=-1).at[..., 0].set(self.start_id)
        causal = jnp.tri(inputs.shape[-1], dtype=bool)
        x = dropout(self._embed(self.decoder, inputs, 0, packing))
        for layer, source in zip(self.decoder.layers, memory.layers, strict=True):
            past = layer.attention.keys_values(x, packing)
            x = layer(x, packing, past, causal, source, memory.mask, dropout)
        return self._project(x)

    def log_probs(self, memory: Memory, targets: Tokens, key: jax.Array | None = None) -> LogProbs:
        packing = Packing.of(targets.mask, targets.capacity)
        logits = self.logits(memory, targets, key)
        normaliser = jax.nn.logsumexp(logits, axis=-1)
        chosen = jnp.take_along_axis(logits, packing.pack(targets.ids)[:, None], axis=-1)[:, 0]
        return LogProbs(
            target=packing.unpack(chosen - normaliser) * targets.mask,
            uniform=packing.unpack(logits.mean(axis=-1) - normaliser) * targets.mask,
        )

    def start(self, memory: Memory, n: int, length: int) -> Cache:
        keys = memory.layers[0].keys
        batch, heads, _, width = keys.shape
        empty = jnp.zeros((batch, n, heads, length, width), keys.dtype)
        return [KeysValues(empty, empty) for _ in memory.layers]

    def step(
        self, memory: Memory, state: Cache, tokens: jax.Array, position: jax.Array
    ) -> tuple[jax.Array, Cache]:
        packing = Packing.in_chunks(tokens[..., None] != ENDED, self.chunk)
        written = jnp.arange(state[0].keys.shape[-2]) <= position
        x = self._embed(self.decoder, tokens[..., None], position, packing)
        cache = []
        for layer, past, source in zip(self.decoder.layers, state, memory.layers, strict=True):
            past = jax.tree.map(
                lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, position, axis=-2),
                past,
                layer.attention.keys_values(x, packing),
            )
            x = layer(x, packing, past, written, source, memory.mask, Dropout())
            cache.append(past)
        log_probs = packing.map(lambda x: jax.nn.log_softmax(self._project(x)), x)
        return packing.unpack(log_probs)[..., 0, :], cache

    def _embed(
        self, stack: Stack, ids: jax.Array, first: jax.Array | int, packing: Packing
    ) -> jax.Array:
        """Embeds `ids` [..., length], whose first position is `first`, as [P, D]."""
        # Padding may run past the table, where a gather gives NaN that no mask would remove.
        positions = jnp.minimum(jnp.arange(ids.shape[-1]) + first, self.config.positions - 1)
        positions = jnp.broadcast_to(positions, ids.shape)
        scale = self.config.encoder.width**0.5 if self.config.scale_embedding else 1.0
        x = look_up(self.tokens, packing.pack(ids)) * scale
        return stack.norm(x + look_up(stack.positions, packing.pack(positions) + POSITION_OFFSET))

    def _project(self, x: jax.Array) -> jax.Array:
        # The bias is a constant of the checkpoint: BART does not train it.
        bias = jax.lax.stop_gradient(self.logits_bias[...])
        table = self.tokens.embedding[...]
        logits = few_rows.product(table, x) if self.chunk else jnp.einsum("pd,vd->pv", x, table)
        return logits.astype(jnp.float32) + bias
