"""Maximum-entropy inverse reinforcement learning (Shi et al. 2018), given a source."""

from typing import Any

import jax
from flax import nnx

from nadia_jax import losses
from nadia_jax.models.discriminators import StepReward
from nadia_jax.systems.lstm.adversarial import Adversarial, Rollout, Verdict


class Irl(Adversarial):
    def critic(self, rngs: nnx.Rngs) -> StepReward:
        return StepReward(*self.critic_sizes, rngs, self.config.critic.reward)

    def judge(self, critic: StepReward, rollout: Rollout) -> Verdict:
        """Each source has a partition function of its own, which its own samples estimate."""
        rewards = critic(rollout.batch.source, rollout.outputs)
        totals, log_probs = rewards.sum(axis=-1), rollout.log_probs[:, :-1].sum(axis=-1)
        terms = {
            "critic": losses.maximum_entropy(
                totals[:, -1:], totals[:, :-1], log_probs, rollout.real
            ),
            "entropy": losses.mean(-log_probs, rollout.real),
        }
        return Verdict(terms | rollout.report(totals), rewards)

    def returns(
        self, model: Any, rollout: Rollout, rewards: jax.Array, key: jax.Array
    ) -> jax.Array:
        """With -log q among its rewards, the policy gradient also raises the entropy."""
        bonus = -self.config.adversarial.entropy_weight * rollout.log_probs
        return losses.returns((rewards + bonus)[:, :-1])
