"""Draws a search toward phrases that its outputs should hold, and away from copying."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from nadia_jax.decoding.search import Bias

BONUS = 1.5  # In log-probability, for each token of a phrase. Gentle enough to stay fluent.
_RUN_TOKENS, _RUN_WORDS = 12, 3  # How far back a copied run counts.


class CopyPenalty(NamedTuple):
    """Lowers each word that carries on a run of the source's, as Thompson and Post (2020) do.

    A run's first word is free, so names and terms stay, and the rest of a word is free too.
    """

    source: jax.Array  # [B, S]
    words: jax.Array  # [B, S]: true where a word that counts begins.
    penalty: jax.Array  # [B], for each word that the run already has.

    def bias(self, vocabulary: int) -> Bias:
        def spread(source: jax.Array, penalties: jax.Array) -> jax.Array:
            return jnp.zeros((len(penalties), vocabulary)).at[:, source].min(-penalties)

        return lambda tokens, at: jax.vmap(spread)(self.source, self._penalties(tokens, at))

    def incurred(self, tokens: jax.Array) -> jax.Array:
        """What each token of whole outputs [B, N, T] would have lost to `bias`."""

        def at(position: jax.Array) -> jax.Array:
            same = tokens[..., position, None] == self.source[:, None]
            return jnp.max(self._penalties(tokens, position) * same, axis=-1)

        return jax.vmap(at, out_axes=-1)(jnp.arange(tokens.shape[-1]))

    def _penalties(self, tokens: jax.Array, position: jax.Array) -> jax.Array:
        """For writing each of the source's tokens next, [B, N, S]."""
        back = jnp.arange(1, _RUN_TOKENS + 1)
        places = jnp.arange(self.source.shape[-1])[:, None] - back  # [S, back]
        same = tokens[..., None, position - back] == self.source[:, None, places]
        run = jnp.cumprod(same & (places >= 0) & (back <= position), axis=-1)
        copied = jnp.minimum(jnp.sum(run * self.words[:, None, places], axis=-1), _RUN_WORDS)
        return self.penalty[:, None, None] * copied * self.words[:, None]


def lexical_bias(phrases: jax.Array, bonus: jax.Array, vocabulary: int) -> Bias:
    """A bias for `phrases` [B, K, M], which are padded with -1.

    Each token of a missing phrase earns `bonus` [B], and leaving a phrase half written pays it all
    back. So an output with every phrase has earned the same, however it got there. Forcing them
    in would be surer, but the model then tacks on at the end those that it had left out.
    """

    def for_output(wanted: jax.Array, tokens: jax.Array, position: jax.Array) -> jax.Array:
        size, steps = wanted.shape[-1], jnp.arange(wanted.shape[-1])
        written = jnp.where(jnp.arange(tokens.size) < position, tokens, -2)
        written = jnp.pad(written, size, constant_values=-2)
        windows = written[jnp.arange(written.size - size + 1)[:, None] + steps]  # [starts, M]
        same = windows[:, None] == wanted  # [starts, K, M]
        missing = ~jnp.all(same | (wanted < 0), axis=-1).any(axis=0)  # [K]

        # The window that starts j tokens back shows whether the output ends with j of a phrase.
        ends_with = jnp.all(same[position + size - steps] | (steps >= steps[:, None, None]), -1)
        begun = jnp.max(steps[:, None] * ends_with, axis=0) * missing  # [K]
        following = jnp.take_along_axis(wanted, begun[:, None], axis=-1)[:, 0]
        restarts = missing & (wanted[:, 0] != following)
        bias = jnp.full(vocabulary, -begun.sum(), jnp.float32)
        bias = bias.at[following].add((begun + 1.0) * missing)
        return bias.at[wanted[:, 0]].add(1.0 * restarts)

    for_batch = jax.vmap(jax.vmap(for_output, (None, 0, None)), (0, 0, None))
    return lambda tokens, position: bonus[:, None, None] * for_batch(phrases, tokens, position)
