"""Qian et al.'s Eq. 1: every generator learns every pair, from its own random start."""

from typing import Any

import jax
import jax.numpy as jnp

from nadia_jax import losses
from nadia_jax.models.generators import LstmMemory
from nadia_jax.models.shortlist import shortlisted
from nadia_jax.seq2seq import Batch, LogProbs, Tokens
from nadia_jax.training.likelihood import Likelihood


def repeated(targets: Tokens, times: int) -> Tokens:
    """[B, 1, T] to [B, times, T]."""
    targets = targets.replace(capacity=targets.capacity and targets.capacity * times)
    return jax.tree.map(lambda array: jnp.repeat(array, times, axis=1), targets)


class LstmLikelihood(Likelihood):
    recurrent = True

    def terms(self, model: Any, batch: Batch, key: jax.Array | None) -> dict[str, losses.Mean]:
        batch = shortlisted(model, batch, key)
        encoder_key, key = (None, None) if key is None else jax.random.split(key)
        memory = model.generators.encode(batch.source, encoder_key)
        return self.decoder_terms(model.generators, memory, batch.targets, key)

    def decoder_terms(
        self, generators: Any, memory: LstmMemory, targets: Tokens, key: jax.Array | None
    ) -> dict[str, losses.Mean]:
        targets = repeated(targets, generators.sizes.generators)
        log_probs = generators.log_probs(memory, targets, key)
        return {"cross_entropy": self.cross_entropy(log_probs, targets.mask, key)}

    def cross_entropy(
        self, log_probs: LogProbs, mask: jax.Array, key: jax.Array | None
    ) -> losses.Mean:
        smoothing = 0.0 if key is None else self.settings.label_smoothing
        return losses.cross_entropy(log_probs, mask, smoothing)
