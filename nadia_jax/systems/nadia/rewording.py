"""Trains the copy penalty into the weights, so that a plain search copies less.

A beam search copies far more than the training pairs do, since the source's next word is often the
likeliest single choice. Weighing each token's loss by w moves the optimum from p to w p, normalised
at each step. With w = exp(-penalty), that optimum is what a search under the penalty would do.
A short run gets only part of the way there, so its searches still need a penalty of their own.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nadia_jax import losses
from nadia_jax.decoding.steering import CopyPenalty
from nadia_jax.seq2seq import Array, Batch, LogProbs
from nadia_jax.training.likelihood import Likelihood, teacher_force


class Rewording(NamedTuple):
    penalty: Array  # As `config.Decoding.copy_penalty`: one number, or one for each source.
    opens_word: np.ndarray  # [V]: whether each token is a word or the first part of one.

    def weighed(self, log_probs: LogProbs, batch: Batch) -> LogProbs:
        source = jnp.asarray(batch.source.ids)
        words = jnp.asarray(self.opens_word)[source] & batch.source.mask
        copying = CopyPenalty(source, words, jnp.broadcast_to(self.penalty, len(source)))
        weights = jnp.exp(-copying.incurred(jnp.asarray(batch.targets.ids)))
        return jax.tree.map(lambda values: weights * values, log_probs)


class Penalised(NamedTuple):
    batch: Batch
    penalty: Array


class RewordingLikelihood(Likelihood):
    """Validation always has the whole penalty, so that checkpoints are compared alike."""

    def __init__(self, rewording: Rewording, plain_steps: int, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rewording, self._plain_steps = rewording, plain_steps
        self.loss_weights = {"rewording": 1.0}

    def batches(self, start: int) -> Iterator[Penalised]:
        """The penalty travels with the batch, so it too is a function of the step."""
        for step, batch in enumerate(super().batches(start), start):
            penalty = self._rewording.penalty * (step >= self._plain_steps)
            yield Penalised(batch, np.full(batch.ranks.shape[:-1], penalty, np.float32))

    def terms(
        self, model: Any, batch: Batch | Penalised, key: jax.Array | None
    ) -> dict[str, losses.Mean]:
        batch, penalty = batch if isinstance(batch, Penalised) else (batch, self._rewording.penalty)
        log_probs, mask = teacher_force(model, batch, key), batch.targets.mask
        weighed = self._rewording._replace(penalty=penalty).weighed(log_probs, batch)
        smoothing = 0.0 if key is None else self.settings.label_smoothing
        return {
            "rewording": losses.cross_entropy(weighed, mask, smoothing),
            "cross_entropy": losses.cross_entropy(log_probs, mask),
        }
