"""One pointer-generator decoder (See et al. 2017). H is its hidden width and E its embedding's."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models import lstm
from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import Dropout
from nadia_jax.seq2seq import LogProbs, PyTree, Tokens

_FLOOR = 1e-20  # Under a probability, so that its log and its gradient stay finite.


@dataclass(frozen=True)
class Sizes:
    vocabulary: int
    embedding: int
    hidden: int
    unknown: int  # Ids past the vocabulary, for the words that only copying can write.
    copies: bool = True
    generators: int = 1
    code: int = 0  # The width of a vector that joins every input of the decoder.
    dropout: float = 0.0
    # The rest are as in `config.Lstm`.
    tied: bool = False
    shortlist: int = 0
    attention: bool = True


class Encoded(NamedTuple):
    source: Tokens  # [B, S]
    states: jax.Array  # [B, S, H]
    summary: jax.Array  # [B, H]


class State(NamedTuple):
    cell: jax.Array  # [B, N, H]
    fed: jax.Array  # [B, N, 2H]: the hidden state, and the context that it attended to.


class Pointer(nnx.Module):
    def __init__(self, sizes: Sizes, rngs: nnx.Rngs) -> None:
        self.sizes = sizes
        hidden, inputs = sizes.hidden, sizes.embedding + sizes.code
        self.bridge = nnx.Linear(hidden, 2 * hidden, rngs=rngs)
        self.input = nnx.Linear(inputs, 4 * hidden, rngs=rngs)
        self.recurrent = nnx.Linear(2 * hidden, 4 * hidden, use_bias=False, rngs=rngs)
        self.keys = nnx.Linear(hidden, hidden, rngs=rngs)
        self.query = nnx.Linear(hidden, hidden, use_bias=False, rngs=rngs)
        self.energy = nnx.Param(jax.random.normal(rngs.params(), (hidden,)) / hidden**0.5)
        # The paper's linear g, factored through E, since the vocabulary is most of the cost.
        self.readout = nnx.Linear(2 * hidden + inputs, sizes.embedding, rngs=rngs)
        self.words = lstm.WordLogits(sizes.embedding, sizes.vocabulary, rngs, sizes.tied)
        self.gate = nnx.Linear(2 * hidden + inputs, 1, rngs=rngs) if sizes.copies else None

    def start(self, encoded: Encoded, n: int) -> State:
        first = jnp.repeat(jnp.tanh(self.bridge(encoded.summary))[:, None], n, axis=1)
        cell, hidden = jnp.split(first, 2, axis=-1)
        return State(cell, jnp.concatenate([hidden, jnp.zeros_like(hidden)], axis=-1))

    def log_probs(
        self,
        encoded: Encoded,
        keys: jax.Array,
        words: lstm.Words,
        x: jax.Array,
        targets: Tokens,
        dropout: Dropout,
    ) -> LogProbs:
        """Teacher forcing on the inputs `x` [B, N, T, E]. Only the targets' mixtures are made."""
        x, targets = jnp.moveaxis(x, 2, 0), jax.tree.map(lambda a: jnp.moveaxis(a, 2, 0), targets)
        packing = Packing.of(targets.mask, targets.capacity)
        x, kernel = packing.pack(x), self.recurrent.kernel[...]
        fed, attention = lstm.recur(_force, kernel, self.input(x), packing, (self, encoded, keys))

        features = jnp.concatenate([packing.pack(fed), x], axis=-1)
        read = self.readout(dropout(features))
        logits = self.words(read, words)
        normaliser = jax.nn.logsumexp(logits, axis=-1)
        # An unknown word's id is past the end, where only copying gives it any probability.
        ids = packing.pack(targets.ids)[:, None]
        chosen = jnp.take_along_axis(logits, ids, -1, mode="fill", fill_value=-jnp.inf)[:, 0]
        same = encoded.source.ids[:, None] == targets.ids[..., None]
        copied = packing.pack(jnp.sum(attention, axis=-1, where=same))
        generating, copying = self._shares(features)
        target = jnp.log(generating * jnp.exp(chosen - normaliser) + copying * copied + _FLOOR)
        mean = self.words.mean(read, words)
        found = (packing.unpack(p) * targets.mask for p in (target, mean - normaliser))
        return LogProbs(*(jnp.moveaxis(p, 0, 2) for p in found))

    def step(
        self, encoded: Encoded, keys: jax.Array, words: lstm.Words, state: State, x: jax.Array
    ) -> tuple[jax.Array, State]:
        """Reads `x` [B, N, E]; gives log-probabilities of the words and then the unknown words."""
        gates = self.input(x) + self.recurrent(state.fed)
        state, attention = self.advance(encoded, keys, state.cell, gates)
        features = jnp.concatenate([state.fed, x], axis=-1)
        generating, copying = (share[..., None] for share in self._shares(features))
        read = self.readout(features.reshape(-1, features.shape[-1]))  # One multiplication, not B.
        written = jax.nn.softmax(self.words(read, words)).reshape(*x.shape[:2], -1)
        mixture = jnp.pad(generating * written, ((0, 0), (0, 0), (0, self.sizes.unknown)))
        rows, outputs, _ = jnp.indices(attention.shape, sparse=True)
        # Added and not set: a word may stand in the source twice.
        mixture = mixture.at[rows, outputs, encoded.source.ids[:, None]].add(copying * attention)
        return jnp.log(mixture + _FLOOR), state

    def advance(
        self, encoded: Encoded, keys: jax.Array, cell: jax.Array, gates: jax.Array
    ) -> tuple[State, jax.Array]:
        """The next state, and its additive attention [B, N, S]."""
        cell, hidden = lstm.update(cell, gates)
        if not self.sizes.attention:
            nothing = jnp.zeros((*hidden.shape[:2], keys.shape[1]))
            return State(cell, jnp.concatenate([hidden, jnp.zeros_like(hidden)], axis=-1)), nothing
        energies = _energies(keys, self.query(hidden), self.energy[...])
        # Not -inf: a row of padding would then give NaN.
        attention = jax.nn.softmax(jnp.where(encoded.source.mask[:, None], energies, -1e30))
        context = jnp.einsum("bns,bsh->bnh", attention.astype(hidden.dtype), encoded.states)
        return State(cell, jnp.concatenate([hidden, context], axis=-1)), attention

    def _shares(self, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        """p_gen and 1 - p_gen, each to full precision."""
        if self.gate is None:
            return jnp.ones(features.shape[:-1]), jnp.zeros(features.shape[:-1])
        gate = self.gate(features)[..., 0].astype(jnp.float32)
        return jax.nn.sigmoid(gate), jax.nn.sigmoid(-gate)


def _force(kernel: jax.Array, projected: jax.Array, rest: PyTree) -> tuple[PyTree, jax.Array]:
    """The `lstm.Loop` of teacher forcing."""
    decoder, encoded, keys = rest

    def step(state: State, gates: jax.Array) -> tuple[State, PyTree]:
        new, attention = decoder.advance(encoded, keys, state.cell, gates + state.fed @ kernel)
        return new, ((new.fed, attention), state.fed)

    return jax.lax.scan(step, decoder.start(encoded, projected.shape[2]), projected)[1]


# Cheaper to compute again than to keep: [B, N, S, H] for every step.
@functools.partial(jax.checkpoint, prevent_cse=False)
def _energies(keys: jax.Array, queries: jax.Array, energy: jax.Array) -> jax.Array:
    return (jnp.tanh(keys[:, None] + queries[:, :, None]) @ energy).astype(jnp.float32)
