"""Networks that judge sentences. Each reads word ids, padded on the right."""

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models.lstm import Lstm, WordLogits, Words, beside, shifted
from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import Dropout
from nadia_jax.seq2seq import Tokens
from nadia_jax.text.vocabulary import UNKNOWN


class PairDiscriminator(nnx.Module):
    """Qian et al.'s D_p (section 3.2.2): whether an output says what its source does."""

    def __init__(self, vocabulary: int, embedding: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.words = Words(vocabulary, embedding, rngs)
        self.readers = nnx.List([Lstm(embedding, hidden, rngs) for _ in range(2)])
        self.projections = nnx.List([nnx.Linear(hidden, hidden, rngs=rngs) for _ in range(2)])
        init = nnx.initializers.he_normal()
        self.layers = nnx.List(
            [nnx.Linear(hidden, hidden, kernel_init=init, rngs=rngs) for _ in range(3)]
        )
        self.output = nnx.Linear(hidden, 2, rngs=rngs)

    def __call__(
        self, source: Tokens, outputs: Tokens, dropout: Dropout | None = None
    ) -> jax.Array:
        """[B, S] and [B, N, T] to the logits [B, N, 2] of no and yes."""
        dropout = dropout or Dropout()
        alpha, beta = (
            jnp.tanh(project(read(dropout(self.words(tokens.ids)), tokens)[1]))
            for tokens, read, project in zip(
                (source, outputs), self.readers, self.projections, strict=True
            )
        )
        x = alpha[:, None] * beta
        for layer in self.layers:
            x = dropout(jax.nn.relu(layer(x)))
        return self.output(x).astype(jnp.float32)

    def probability(self, source: Tokens, outputs: Tokens) -> jax.Array:
        return jax.nn.softmax(self(source, outputs))[..., 1]


class SentenceReader(nnx.Module):
    """An LSTM over a sentence alone, then a linear map to `classes`."""

    def __init__(
        self, vocabulary: int, embedding: int, hidden: int, classes: int, rngs: nnx.Rngs
    ) -> None:
        self.words = Words(vocabulary, embedding, rngs)
        self.reader = Lstm(embedding, hidden, rngs)
        self.output = nnx.Linear(hidden, classes, rngs=rngs)

    def __call__(self, sentences: Tokens) -> jax.Array:
        """Logits [..., classes] of whole sentences. This is Qian et al.'s D_g (section 3.2.3)."""
        _, last = self.reader(self.words(sentences.ids), sentences)
        return self.output(last).astype(jnp.float32)


class Matcher(nnx.Module):
    """Dai et al.'s evaluator: the dot product of a source's vector and an output's."""

    def __init__(self, vocabulary: int, embedding: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.source = SentenceReader(vocabulary, embedding, hidden, hidden, rngs)
        self.output = SentenceReader(vocabulary, embedding, hidden, hidden, rngs)

    def __call__(self, source: Tokens, outputs: Tokens) -> jax.Array:
        """[B, S] and [B, N, T] to the logits [B, N] that a person wrote it for that source."""
        return jnp.einsum("bh,bnh->bn", self.source(source), self.output(outputs))


class LanguageModel(nnx.Module):
    """DP-GAN's discriminator, which never sees the source."""

    def __init__(self, vocabulary: int, embedding: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.words = Words(vocabulary, embedding, rngs)
        self.reader = Lstm(embedding, hidden, rngs)
        self.output = WordLogits(hidden, vocabulary, rngs)

    def __call__(self, sentences: Tokens) -> jax.Array:
        """The cross-entropy [..., T] of each token given those before it, and zero on padding."""
        states, _ = self.reader(self.words(shifted(sentences.ids)), sentences)
        packing = Packing.of(sentences.mask, sentences.capacity)
        logits = self.output(packing.pack(states), self.words)
        ids = packing.pack(jnp.where(sentences.ids < logits.shape[-1], sentences.ids, UNKNOWN))
        chosen = jnp.take_along_axis(logits, ids[:, None], axis=-1)[:, 0]
        return packing.unpack(jax.nn.logsumexp(logits, axis=-1) - chosen) * sentences.mask


class StepReward(nnx.Module):
    """Shi et al.'s reward approximator, which here also reads the source."""

    def __init__(
        self, vocabulary: int, embedding: int, hidden: int, rngs: nnx.Rngs, reward: str = "sigmoid"
    ) -> None:
        self.reward = reward
        self.source = SentenceReader(vocabulary, embedding, hidden, embedding, rngs)
        self.reader = Lstm(2 * embedding, hidden, rngs)
        self.output = nnx.Linear(hidden, 1, rngs=rngs)

    def __call__(self, source: Tokens, outputs: Tokens) -> jax.Array:
        """[B, N, T]: each token's reward after those before it. Zero on padding."""
        x = beside(self.source.words(outputs.ids), self.source(source))
        states, _ = self.reader(x, outputs)
        logits = self.output(states)[..., 0].astype(jnp.float32)
        # Centred, or length alone would earn. The authors' sentences are padded to one length.
        rewards = jnp.tanh(logits) if self.reward == "tanh" else jax.nn.sigmoid(logits) - 0.5
        return rewards * outputs.mask
