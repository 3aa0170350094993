"""Maximum-entropy inverse reinforcement learning (Shi et al. 2018), given a source."""

from typing import Any

import jax

from nadia_jax import losses
from nadia_jax.models.discriminators import StepReward
from nadia_jax.systems.lstm.adversarial import Adversarial, Draw, Verdict


class Irl(Adversarial):
    CRITIC = StepReward

    def judge(self, critic: StepReward, draw: Draw) -> Verdict:
        """Each source has a partition function of its own, which its own samples estimate."""
        rewards = critic(draw.batch.source, draw.outputs)
        totals, log_probs = rewards.sum(axis=-1), draw.log_probs[:, :-1].sum(axis=-1)
        terms = {
            "critic": losses.maximum_entropy(totals[:, -1:], totals[:, :-1], log_probs, draw.real),
            "entropy": losses.mean(-log_probs, draw.real),
        }
        return Verdict(terms | draw.report(totals), rewards)

    def returns(self, model: Any, draw: Draw, rewards: jax.Array, key: jax.Array) -> jax.Array:
        """With -log q among its rewards, the policy gradient also raises the entropy."""
        bonus = -self.config.adversarial.entropy_weight * draw.log_probs
        return losses.returns((rewards + bonus)[:, :-1])
