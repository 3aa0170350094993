"""DP-GAN (Xu et al. 2018): text earns by surprising a language model of the generator's habits."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax import losses
from nadia_jax.models.discriminators import LanguageModel
from nadia_jax.systems.lstm.adversarial import Adversarial, Rollout, Verdict

# In nats, as in the authors' code. Without it, the references' cross-entropy would rise for ever.
_CEILING = 12.0


class DpGan(Adversarial):
    def critic(self, rngs: nnx.Rngs) -> LanguageModel:
        return LanguageModel(*self.critic_sizes, rngs)

    def judge(self, critic: LanguageModel, rollout: Rollout) -> Verdict:
        """A word's reward is its cross-entropy, as a share of the ceiling."""
        surprise, mask = critic(rollout.outputs) / _CEILING, rollout.outputs.mask
        words = jnp.minimum(surprise, 1)
        sentences = _per_word(words, mask)
        # A sample's word above the ceiling still has a gradient, which brings it down.
        loss = _per_word(surprise, mask)[:, :-1] - self.config.critic.contrast * sentences[:, -1:]
        return Verdict(
            {"critic": losses.mean(loss, rollout.real), **rollout.report(sentences)}, words
        )

    def returns(
        self, model: Any, rollout: Rollout, rewards: jax.Array, key: jax.Array
    ) -> jax.Array:
        """The discounted rewards of the words to come, times their sentence's."""
        words = rewards[:, :-1]
        sentences = _per_word(words, rollout.samples.mask)
        return sentences[..., None] * losses.returns(words, self.config.adversarial.discount)

    def emphasis(self, rewards: jax.Array) -> jax.Array:
        return rewards[:, -1:]


def _per_word(values: jax.Array, mask: jax.Array) -> jax.Array:
    return losses.sequence_scores(values, mask, length_penalty=1)
