"""VAE-SVG-eq (Gupta et al. 2018): a conditional VAE, with one source encoder for both sides."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from nadia_jax import config, losses
from nadia_jax.models.generators import Generators, LstmMemory, Noisy
from nadia_jax.models.lstm import Lstm, beside
from nadia_jax.models.pointer import Sizes
from nadia_jax.models.shortlist import shortlisted
from nadia_jax.seq2seq import Array, Batch, Tokens
from nadia_jax.systems.lstm.likelihood import LstmLikelihood
from nadia_jax.systems.lstm.system import Seq2SeqBeam
from nadia_jax.text.vocabulary import UNKNOWN
from nadia_jax.training.stage import Stage


class Variational(Noisy):
    """Its code is z, which inference draws from the prior."""

    def __init__(self, sizes: Sizes, draws: int, rngs: nnx.Rngs) -> None:
        super().__init__(sizes, draws, rngs)
        self.reader = Lstm(sizes.embedding + sizes.hidden, sizes.hidden, rngs)
        self.moments = nnx.Linear(sizes.hidden, 2 * sizes.code, rngs=rngs)

    def posterior(self, memory: LstmMemory, targets: Tokens) -> list[jax.Array]:
        """The mean and the log-variance [B, N, code] of q(z | source, target)."""
        _, last = self.reader(beside(self.words(targets.ids), memory.encoded.summary), targets)
        return jnp.split(self.moments(last).astype(jnp.float32), 2, axis=-1)


class Annealed(NamedTuple):
    batch: Batch
    kl_weight: Array


class Elbo(LstmLikelihood):
    """The negative bound, per token. Validation takes the whole KL, and drops no words."""

    def __init__(self, vae: config.Vae, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.vae = vae
        self.loss_weights = {"cross_entropy": 1.0, "weighted_kl": 1.0}

    def batches(self, start: int) -> Iterator[Annealed]:
        """The weight travels with the batch, so it too is a function of the step."""
        for step, batch in enumerate(super().batches(start), start + 1):
            weight = step / max(self.vae.annealing * self.steps, step)
            yield Annealed(batch, np.full(batch.ranks.shape[:2], weight, np.float32))

    def terms(
        self, model: Any, batch: Batch | Annealed, key: jax.Array | None
    ) -> dict[str, losses.Mean]:
        batch, weight = batch if isinstance(batch, Annealed) else (batch, 1.0)
        source, targets, _ = shortlisted(model, batch, key)
        if key is None:  # The same draws each time, so that checkpoints are compared alike.
            noise_key, encoder_key, read, free = jax.random.key(0), None, targets.ids, 0.0
        else:
            noise_key, encoder_key, words_key, key = jax.random.split(key, 4)
            dropped = jax.random.bernoulli(words_key, self.vae.word_dropout, targets.ids.shape)
            read, free = jnp.where(dropped, UNKNOWN, targets.ids), self.vae.free_nats

        generators = model.generators
        memory = generators.encode(source, encoder_key)
        centre, log_variance = generators.posterior(memory, targets)
        z = centre + jnp.exp(log_variance / 2) * jax.random.normal(noise_key, centre.shape)
        log_probs = generators.log_probs(memory._replace(codes=z), targets, key, read)
        kl, real = losses.gaussian_divergence(centre, log_variance), source.mask[:, 0]
        charged = losses.mean(jax.nn.relu(kl - free), real)
        return {
            "cross_entropy": self.cross_entropy(log_probs, targets.mask, key),
            "weighted_kl": losses.Mean(weight * charged.total, targets.mask.sum()),
            "kl": losses.mean(kl, real),
        }


class VaeSvgEq(Seq2SeqBeam):
    STAGES: ClassVar[dict[str, tuple[str, ...]]] = {
        "likelihood": (*Seq2SeqBeam.STAGES["likelihood"], "vae")
    }

    @property
    def generator_count(self) -> int:
        return self.config.lstm.outputs

    def generators(self, rngs: nnx.Rngs) -> Generators:
        return Variational(
            self.sizes(copies=False, code=self.config.lstm.code), self.generator_count, rngs
        )

    def likelihood(self, *arguments: Any) -> Stage:
        return Elbo(self.config.vae, *arguments)
