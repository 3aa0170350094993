"""The settings of the multi-generator system and its baselines.

Sizes, rates and batch sizes are those of Qian et al.'s section 4.3, wherever it gives them.
"""

from dataclasses import dataclass

from nadia_jax.config.common import Training
from nadia_jax.config.fields import at_least, between, one_of, positive
from nadia_jax.errors import InputError


@dataclass(frozen=True)
class Lstm:
    """The generators."""

    outputs: int = between(1, 64, 3)  # The paper's k: generators, patterns or beams.
    vocabulary: int = at_least(8, 5000)  # The commonest words. Others can only be copied.
    embedding: int = at_least(1, 128)  # The width of the word embeddings.
    hidden: int = at_least(1, 256)  # The width of the LSTMs.
    code: int = at_least(1, 64)  # The width of a pattern, a latent vector or a noise vector.
    dropout: float = between(0, 0.9, 0.0)  # The dropout rate.
    max_length: int = at_least(2, 48)  # Tokens of a source or a target, with the end mark.
    tied: bool = False  # Whether the word embeddings are also the output layer's weights.
    # If set, a training step works on a sample of the vocabulary, which always has this many of
    # the commonest words. Validation of the outputs and inference use every word.
    shortlist: int = at_least(0, 0)
    attention: bool = True  # Without it, a decoder has only its first state from the source.
    # The standard deviation that `dpage`'s patterns start with. A word's is 0.3.
    pattern_scale: float = positive(1.0)
    # The standard deviation of `gan`'s noise in the likelihood stage. Afterwards it is 1.
    likelihood_noise: float = at_least(0, 0.0)


@dataclass(frozen=True)
class ParaphraseDiscriminator(Training):
    embedding: int = at_least(1, 256)  # The width of the word embeddings.
    hidden: int = at_least(1, 256)  # The width of the LSTM.
    dropout: float = between(0, 0.9, 0.2)  # The dropout rate.
    batch_size: int = at_least(1, 64)
    epochs: int = at_least(1, 4)
    validate_every: int = at_least(1, 500)
    checkpoint_every: int = at_least(1, 500)
    validation_size: int = at_least(1, 4096)
    buckets: int = between(1, 16, 5)
    log_every: int = at_least(1, 50)
    # Trains on a seeded sample of this many positive pairs. 0 takes all.
    positives: int = at_least(0, 0)
    negatives: int = at_least(0, 0)  # The same, for negative pairs.
    mined: float = between(0, 1, 0.0)  # Negatives to mine, for each positive.
    # Whether it tells apart the source's words that are outside the vocabulary.
    rare_words: bool = True


@dataclass(frozen=True)
class OnSamples(Training):
    """A stage that trains on what the generators write."""

    batch_size: int = at_least(1, 32)
    pairs: int = at_least(0, 0)  # A seeded sample of the training pairs; 0 takes all.
    validation_size: int = at_least(1, 512)

    def __post_init__(self) -> None:
        if self.label_smoothing:
            raise InputError("label_smoothing has no effect in a stage that samples. Leave it out.")


@dataclass(frozen=True)
class Discriminator(OnSamples):
    pairs: int = at_least(0, 8192)
    embedding: int = at_least(1, 256)  # The width of the word embeddings.
    hidden: int = at_least(1, 256)  # The width of the LSTM.


@dataclass(frozen=True)
class Reinforcement(OnSamples):
    """A stage that trains the generators on rewards, and goes on training what gives them."""

    learning_rate: float = positive(2e-5)
    # The learning rate of the network that gives the rewards.
    discriminator_rate: float = positive(1e-4)
    # The weight of the references' loss, beside that of the policy.
    reference_weight: float = at_least(0, 1.0)
    # The best checkpoint has the most `bleu4_reference`, less this much of its `self_bleu4`.
    diversity_weight: float = at_least(0, 0.2)


@dataclass(frozen=True)
class SelfCritical(Reinforcement):
    # D_g shares each reference out among the generators. Below 1, its slight preferences count for
    # more, and so the generators part sooner.
    claim_temperature: float = positive(1.0)
    # The share of each reference that goes to all generators alike.
    even_share: float = between(0, 1, 0.0)
    # The share of an output's words that are hidden from D_g, so that no one word satisfies it.
    word_dropout: float = between(0, 0.9, 0.0)


@dataclass(frozen=True)
class Vae:
    """What `vae_svg_eq` adds to its likelihood stage."""

    annealing: float = between(0, 1, 0.5)  # The share of the steps in which KL's weight rises to 1.
    # The share of the decoder's input words that are dropped.
    word_dropout: float = between(0, 1, 0.25)
    free_nats: float = at_least(0, 0.0)  # Each pair's KL is not penalised up to this many nats.


@dataclass(frozen=True)
class Critic(Discriminator):
    """The network that gives the rewards in `gan`, `dp_gan` and `irl`, and its first training."""

    samples: int = at_least(1, 4)  # Samples for each source.
    # How hard `dp_gan`'s language model unlearns the references, as it learns the samples.
    contrast: float = between(0, 1, 0.1)
    reward: str = one_of("sigmoid", "tanh")  # What bounds each token's reward, in `irl`.


@dataclass(frozen=True)
class Adversarial(Reinforcement):
    # Samples for each source. Each one's baseline is the mean of the rest.
    samples: int = at_least(2, 4)
    rollouts: int = at_least(1, 16)  # Rollouts from each prefix, in `gan`.
    discount: float = between(0, 1, 0.5)  # The discount on later words' rewards, in `dp_gan`.
    entropy_weight: float = at_least(0, 0.1)  # The weight of the entropy bonus, in `irl`.
