"""A conditional GAN (Dai et al. 2017), with a seq2seq generator that reads a noise vector."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax import losses
from nadia_jax.errors import InputError
from nadia_jax.models.discriminators import Matcher
from nadia_jax.models.generators import Generators, LstmMemory, Noisy, with_noise
from nadia_jax.runtime import parallel
from nadia_jax.seq2seq import Tokens
from nadia_jax.systems.lstm import rollouts
from nadia_jax.systems.lstm.adversarial import Adversarial, Rollout, Verdict
from nadia_jax.systems.lstm.likelihood import LstmLikelihood
from nadia_jax.training.stage import Stage


class NoisyLikelihood(LstmLikelihood):
    """Noise says nothing of the target, so any of it here teaches the generator to ignore it."""

    def __init__(self, scale: float, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.scale = scale

    def decoder_terms(
        self, generators: Any, memory: LstmMemory, targets: Tokens, key: jax.Array | None
    ) -> dict[str, losses.Mean]:
        if key is not None:
            noise_key, key = jax.random.split(key)
            memory = with_noise(memory, 1, noise_key)
        memory = memory._replace(codes=self.scale * memory.codes)
        return super().decoder_terms(generators, memory, targets, key)


class Gan(Adversarial):
    def critic(self, rngs: nnx.Rngs) -> Matcher:
        return Matcher(*self.critic_sizes, rngs)

    def check(self) -> dict[str, str]:
        for name in ("critic", "adversarial"):
            settings = getattr(self.config, name)
            if settings.batch_size < (least := 2 * parallel.shares(settings.accumulation).total):
                raise InputError(
                    "gan makes mismatched pairs within each pass of each device, which takes two "
                    f"rows. Raise config.{name}.batch_size to {least}."
                )
        return super().check()

    @property
    def generator_count(self) -> int:
        return self.config.lstm.outputs

    def generators(self, rngs: nnx.Rngs) -> Generators:
        return Noisy(
            self.sizes(copies=False, code=self.config.lstm.code), self.generator_count, rngs
        )

    def likelihood(self, *arguments: Any) -> Stage:
        return NoisyLikelihood(self.config.lstm.likelihood_noise, *arguments)

    def judge(self, critic: Matcher, rollout: Rollout) -> Verdict:
        """References are right. Samples are wrong, and so is the reference of the row before."""
        source = rollout.batch.source
        before = jax.tree.map(lambda array: jnp.roll(array, 1, axis=0), rollout.batch)
        logits = critic(source, rollouts.joined(rollout.outputs, before.targets))
        samples, reference, mismatched = logits[:, :-2], logits[:, -2:-1], logits[:, -1:]
        # A source may have several references, and so meet itself.
        foreign = before.source.mask[:, 0] & jnp.any(before.source.ids != source.ids, axis=-1)
        loss = (
            jax.nn.softplus(-reference)
            + jax.nn.softplus(samples).mean(axis=1, keepdims=True)
            + jax.nn.softplus(mismatched) * foreign[:, None]
        )
        rewards = jax.nn.sigmoid(logits[:, :-1])
        terms = {
            "critic": losses.mean(loss, rollout.real),
            "mismatched_reward": losses.mean(jax.nn.sigmoid(mismatched), rollout.real & foreign),
        }
        return Verdict(terms | rollout.report(rewards), rewards)

    def returns(
        self, model: Any, rollout: Rollout, rewards: jax.Array, key: jax.Array
    ) -> jax.Array:
        """The mean reward of rollouts from each prefix, with the noise that its sample had."""
        (rows, n, length), batch = rollout.samples.ids.shape, rollout.batch
        # Output t N + i is sample i through its token t, and so has code i.
        ids, mask = (
            jnp.tile(a, (1, length, 1)) for a in (rollout.samples.ids, rollout.samples.mask)
        )
        prefixes = Tokens(ids, mask & jnp.repeat(jnp.tri(length, dtype=bool), n, axis=0))

        def reward(key: jax.Array) -> jax.Array:
            finished = rollouts.roll_out(
                model.generators, rollout.memory, batch, key, each=length * n, prefixes=prefixes
            )
            return jax.nn.sigmoid(model.critic(batch.source, finished))

        # One at a time, since each holds the whole vocabulary for every prefix.
        found = jax.lax.map(reward, jax.random.split(key, self.config.adversarial.rollouts))
        return found.mean(axis=0).reshape(rows, length, n).swapaxes(1, 2)
