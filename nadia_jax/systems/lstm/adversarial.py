"""What `gan`, `dp_gan` and `irl` share: a critic learns to reward references over samples, and the
generator learns from its rewards. Each has its own critic, its own loss for it and its own returns.
"""

import abc
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax import config, losses
from nadia_jax.data.corpus import Corpus
from nadia_jax.models.generators import Generators, LstmMemory, with_noise
from nadia_jax.models.shortlist import shortlisted
from nadia_jax.seq2seq import Batch, Tokens
from nadia_jax.systems.lstm import rollouts
from nadia_jax.systems.lstm.on_samples import OnSamples, Reinforcement
from nadia_jax.systems.lstm.system import Seq2SeqBeam
from nadia_jax.training.stage import Stage


class Rollout(NamedTuple):
    """A batch, and N samples for each of its sources."""

    batch: Batch
    memory: LstmMemory
    samples: Tokens  # [B, N, T]
    outputs: Tokens  # [B, N + 1, T]: the samples, and then the reference.
    log_probs: jax.Array  # [B, N + 1, T]: the generator's, of the outputs.

    @classmethod
    def of(cls, generators: Generators, batch: Batch, n: int, key: jax.Array) -> "Rollout":
        noise_key, key = jax.random.split(key)
        memory = with_noise(generators.encode(batch.source), n, noise_key)
        samples = rollouts.roll_out(generators, memory, batch, key, each=n)
        outputs = rollouts.joined(samples, batch.targets)
        return cls(batch, memory, samples, outputs, generators.log_probs(memory, outputs).target)

    @property
    def real(self) -> jax.Array:
        """[B]: false for rows of padding."""
        return self.batch.source.mask[:, 0]

    def report(self, rewards: jax.Array) -> dict[str, losses.Mean]:
        """What every critic logs, from each output's reward [B, N + 1]."""
        return {
            "sample_reward": losses.mean(rewards[:, :-1], self.real),
            "reference_reward": losses.mean(rewards[:, -1:], self.real),
            "sample_length": losses.mean(self.samples.mask.sum(axis=-1), self.real),
        }


class Verdict(NamedTuple):
    terms: dict[str, losses.Mean]  # The critic's loss is `critic`. The rest are only logged.
    rewards: jax.Array  # Of the outputs or of their tokens, [B, N + 1, ...].


class Adversarial(Seq2SeqBeam, abc.ABC):
    STAGES: ClassVar[dict[str, tuple[str, ...]]] = Seq2SeqBeam.STAGES | {
        "critic": ("critic",),
        "adversarial": ("adversarial",),
    }
    WRITING = ("likelihood", "adversarial")

    @abc.abstractmethod
    def critic(self, rngs: nnx.Rngs) -> nnx.Module:
        """The network that gives the rewards."""

    @abc.abstractmethod
    def judge(self, critic: Any, rollout: Rollout) -> Verdict:
        """The critic's loss, and its rewards."""

    @abc.abstractmethod
    def returns(
        self, model: Any, rollout: Rollout, rewards: jax.Array, key: jax.Array
    ) -> jax.Array:
        """[B, N, T]: what each sampled token goes on to earn."""

    def emphasis(self, rewards: jax.Array) -> jax.Array:
        """The weight of each token of the references, in teacher forcing."""
        return jnp.ones(())

    @property
    def critic_sizes(self) -> tuple[int, int, int]:
        return self.vocabulary.size, self.config.critic.embedding, self.config.critic.hidden

    def stage(self, name: str, corpus: Corpus) -> Stage:
        if name == "likelihood":
            return super().stage(name, corpus)
        network = self.network("generators", "critic")
        if name == "critic":
            start = self.starting(name, network, generators="likelihood")
            rates = {"critic": self.config.critic.learning_rate}
            return CriticPretraining(self, corpus, network, start, rates)
        start = self.starting(name, network, generators="likelihood", critic="critic")
        settings = self.config.adversarial
        rates = {"generators": settings.learning_rate, "critic": settings.discriminator_rate}
        return AdversarialStage(self, corpus, network, start, rates)


class CriticPretraining(OnSamples):
    """The critic trains alone, so that the generator's first rewards mean something."""

    name = "critic"
    system: Adversarial
    settings: config.Critic

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {"critic": 1.0}

    def terms(self, model: Any, batch: Batch, key: jax.Array) -> dict[str, losses.Mean]:
        batch = shortlisted(model, batch, key)
        rollout = Rollout.of(model.generators, batch, self.settings.samples, key)
        return self.system.judge(model.critic, rollout).terms


class AdversarialStage(Reinforcement):
    """One draw of samples serves the generator and the critic."""

    name = "adversarial"
    # The starting weights may not win, or a table would show `seq2seq_beam` under another name.
    milestones = frozenset[int]()
    system: Adversarial

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {"policy": 1.0, "reference": self.settings.reference_weight, "critic": 1.0}

    def terms(self, model: Any, batch: Batch, key: jax.Array) -> dict[str, losses.Mean]:
        batch = shortlisted(model, batch, key)
        rollout_key, key = jax.random.split(key)
        rollout = Rollout.of(
            model.generators, batch, self.system.config.adversarial.samples, rollout_key
        )
        return adversarial_terms(self.system, model, rollout, key)


def adversarial_terms(
    system: Adversarial, model: Any, rollout: Rollout, key: jax.Array
) -> dict[str, losses.Mean]:
    terms, rewards = system.judge(model.critic, rollout)
    returns = system.returns(*jax.lax.stop_gradient((model, rollout, rewards)), key)
    samples, references = rollout.log_probs[:, :-1], rollout.log_probs[:, -1:]
    return terms | {
        "policy": losses.policy_gradient(samples, losses.advantages(returns), rollout.real),
        "reference": losses.policy_gradient(references, system.emphasis(rewards), rollout.real),
    }
