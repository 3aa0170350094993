"""Qian et al.'s Algorithm 1, as four stages."""

from typing import ClassVar

from flax import nnx

from nadia_jax.config import Config
from nadia_jax.data import labelled
from nadia_jax.data.batches import Example
from nadia_jax.data.corpus import Corpus
from nadia_jax.errors import InputError
from nadia_jax.models.discriminators import PairDiscriminator, SentenceReader
from nadia_jax.models.generators import Generators
from nadia_jax.systems.lstm.paraphrase_discriminator import ParaphraseDiscrimination
from nadia_jax.systems.lstm.self_critical import GeneratorDiscrimination, SelfCritical
from nadia_jax.systems.lstm.system import PointerBeam
from nadia_jax.training.stage import Stage

_MEANING, _IDENTITY = "paraphrase_discriminator", "generator_discriminator"


class MultiGenerator(PointerBeam):
    STAGES: ClassVar[dict[str, tuple[str, ...]]] = PointerBeam.STAGES | {
        _MEANING: ("labelled", _MEANING),
        _IDENTITY: (_IDENTITY,),
        "self_critical": ("self_critical",),
    }
    WRITING = ("likelihood", "self_critical")

    @staticmethod
    def read(config: Config) -> Corpus:
        corpus = PointerBeam.read(config)
        settings = config.paraphrase_discriminator
        return corpus._replace(labelled=labelled.load(config.data, settings, corpus, config.seed))

    def check(self) -> dict[str, str]:
        if self.generator_count < 2:
            raise InputError("One generator has none to differ from. Raise config.lstm.outputs.")
        return super().check()

    @property
    def generator_count(self) -> int:
        return self.config.lstm.outputs

    def generators(self, rngs: nnx.Rngs) -> Generators:
        return Generators(self.sizes(generators=self.generator_count), rngs)

    def paraphrase_discriminator(self, rngs: nnx.Rngs) -> PairDiscriminator:
        sizes = self.config.paraphrase_discriminator
        # Past the vocabulary, an id says which of its source's rare words a word is.
        ids = self.vocabulary.size + sizes.rare_words * self.config.lstm.max_length
        return PairDiscriminator(ids, sizes.embedding, sizes.hidden, rngs)

    def generator_discriminator(self, rngs: nnx.Rngs) -> SentenceReader:
        s = self.config.generator_discriminator
        return SentenceReader(
            self.vocabulary.size, s.embedding, s.hidden, self.generator_count, rngs
        )

    def stage(self, name: str, corpus: Corpus) -> Stage:
        if name == "likelihood":
            stage = super().stage(name, corpus)
            self._labelled(corpus)  # To fail now, and not hours in.
            return stage
        if name == _MEANING:
            network = self.network(_MEANING)
            return ParaphraseDiscrimination(
                network,
                self.starting(name, network),
                *self._labelled(corpus),
                self.config.paraphrase_discriminator,
                self.config.seed,
            )
        if name == _IDENTITY:
            network = self.network("generators", _IDENTITY)
            start = self.starting(name, network, generators="likelihood")
            rates = {_IDENTITY: self.config.generator_discriminator.learning_rate}
            return GeneratorDiscrimination(self, corpus, network, start, rates)
        network, settings = (
            self.network("generators", _MEANING, _IDENTITY),
            self.config.self_critical,
        )
        made_by = {"generators": "likelihood", _MEANING: _MEANING, _IDENTITY: _IDENTITY}
        rates = {"generators": settings.learning_rate, _IDENTITY: settings.discriminator_rate}
        return SelfCritical(self, corpus, network, self.starting(name, network, **made_by), rates)

    def _labelled(self, corpus: Corpus) -> tuple[list[Example], list[Example]]:
        """To train on, and held out."""
        size = self.config.paraphrase_discriminator.validation_size
        pairs = labelled.styled_like(corpus.labelled, corpus.train)
        train, held_out = labelled.cut(pairs, size, self.config.seed)
        return self.encode(train, "labelled"), self.encode(held_out, "held-out labelled")
