"""What the LSTM systems share. By itself this is one generator, trained by likelihood."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import jax
from flax import nnx

from nadia_jax.config import Config
from nadia_jax.data import corpus as corpus_lib
from nadia_jax.data import splits
from nadia_jax.data.batches import Example
from nadia_jax.data.corpus import Corpus
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from nadia_jax.generation.generator import Generator
from nadia_jax.generation.sampler import Sampler
from nadia_jax.models.generators import Generators
from nadia_jax.models.network import Network, Params
from nadia_jax.models.pointer import Sizes
from nadia_jax.parsing.choice import make_parser
from nadia_jax.runtime import hosts, parallel
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.lstm import export
from nadia_jax.systems.lstm.generator import LstmGenerator, make_sampler
from nadia_jax.systems.lstm.likelihood import LstmLikelihood
from nadia_jax.systems.system import FIRST, report_too_long
from nadia_jax.text.style import Style
from nadia_jax.text.vocabulary import Vocabulary
from nadia_jax.training.stage import Stage, stage_key


class PointerBeam:
    """A stage's network is a dictionary of parts, and its weights are named `PART/...`."""

    STAGES: ClassVar[dict[str, tuple[str, ...]]] = {"likelihood": (*FIRST, "lstm", "likelihood")}
    WRITING: ClassVar[tuple[str, ...]] = ("likelihood",)

    def __init__(self, config: Config, run: RunFolder) -> None:
        self.config, self.run = config, run

    @staticmethod
    def read(config: Config) -> Corpus:
        return corpus_lib.load(config.data, config.seed)

    @staticmethod
    def prepare(config: Config, corpus: Corpus) -> Corpus:
        return corpus

    def check(self) -> dict[str, str]:
        return {}

    def stage(self, name: str, corpus: Corpus) -> Stage:
        hosts.first(lambda: self._learn_vocabulary(corpus))
        network, settings = self.network("generators"), self.config.likelihood
        held_out = splits.sample(corpus.validation, settings.validation_size, self.config.seed)
        return self.likelihood(
            network,
            self.starting(name, network),
            self.encode(corpus.train, "training"),
            self.encode(held_out, "validation"),
            settings,
            self.config.seed,
        )

    def dry_run_stage(self, name: str, corpus: Corpus) -> Stage:
        return self.stage(name, corpus)  # None reads an earlier one's weights until it starts.

    def finish(self, corpus: Corpus) -> None:
        """The checkpoints are the result."""

    def generator(self, stage: str) -> Generator:
        return self.generator_of(self.run.best_weights(stage, self.network("generators").shapes)[1])

    def export(self, stage: str, folder: Path, style: Style, compact: bool) -> None:
        if compact:
            raise InputError("An LSTM has no adapter, and so no compact export.")
        step, weights = self.run.best_weights(stage, self.network("generators").shapes)
        export.write(folder, self.vocabulary, weights)
        export.write_card(folder, self.config, stage, step, self.run.validation(stage, step))

    @classmethod
    def exported(cls, config: Config, folder: Path) -> Generator:
        system = cls(config, RunFolder(folder))  # An export keeps its vocabulary as a run does.
        weights = export.read_weights(folder, system.network("generators").shapes)
        return system.generator_of(parallel.replicate(weights))

    # What a variant changes.

    @property
    def generator_count(self) -> int:
        """How many greedy outputs the generators have for a source."""
        return 1

    def generators(self, rngs: nnx.Rngs) -> Generators:
        return Generators(self.sizes(), rngs)

    def likelihood(self, *arguments: Any) -> Stage:
        return LstmLikelihood(*arguments)

    # What a variant builds its stages from.

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return export.load_vocabulary(self.run.path / "model")

    @functools.cached_property
    def decoder(self) -> Sampler:
        longest = self.config.lstm.max_length
        return make_sampler(
            self.network("generators"), self.vocabulary, longest, self.generator_count
        )

    def sizes(self, **changes: Any) -> Sizes:
        s = self.config.lstm
        shared = self.vocabulary.size, s.embedding, s.hidden, s.max_length
        changes |= {"tied": s.tied, "shortlist": s.shortlist, "attention": s.attention}
        return Sizes(*shared, dropout=s.dropout, **changes)

    def network(self, *parts: str) -> Network[Any]:
        """Each part is made by the method of its name."""
        return Network(lambda rngs: nnx.Dict({part: getattr(self, part)(rngs) for part in parts}))

    def starting(self, stage: str, network: Network[Any], **made_by: str) -> Callable[[], Params]:
        """Random weights, except for each part that the named earlier stage has trained."""

        def weights() -> Params:
            start = network.init(jax.random.fold_in(stage_key(self.config.seed, stage), 0))
            for part, earlier in made_by.items():
                start |= self.best(earlier, part)
            return start

        return weights

    def best(self, stage: str, part: str) -> Params:
        return self.run.agreed_weights(stage, self.network(part).shapes)

    def generator_of(self, weights: Params) -> Generator:
        longest, parser = self.config.lstm.max_length, make_parser(self.config.syntax)
        return LstmGenerator(self.decoder, weights, self.vocabulary, longest, parser)

    def encode(self, pairs: Sequence[Pair], split: str) -> list[Example]:
        """The pairs that fit the limit. A negative pair has the rank 1."""
        copies = self.network("generators").abstract.generators.sizes.copies
        examples = []
        for pair in pairs:
            source = self.vocabulary.source(pair.source)
            target = self.vocabulary.target(pair.target, source.unknown if copies else ())
            if max(len(source.ids), len(target)) <= self.config.lstm.max_length:
                examples.append(Example(source.ids, (target,), (int(pair.label == 0),)))
        report_too_long(len(pairs), len(examples), split, "config.lstm.max_length")
        return examples

    def _learn_vocabulary(self, corpus: Corpus) -> None:
        if not self.run.has_checkpoint("likelihood"):
            sentences = [sentence for pair in corpus.train for sentence in pair[:2]]
            learnt = Vocabulary.learn(sentences, self.config.lstm.vocabulary)
            export.save_vocabulary(self.run.path / "model", learnt)


class Seq2SeqBeam(PointerBeam):
    """The same, without copying (Bahdanau et al. 2014)."""

    def generators(self, rngs: nnx.Rngs) -> Generators:
        return Generators(self.sizes(copies=False), rngs)
