"""NADIA's stages, put together from the shared parts."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from nadia_jax.config import Config
from nadia_jax.config.nadia import ROUNDS
from nadia_jax.data import corpus as corpus_lib
from nadia_jax.data import parsed, readers, splits
from nadia_jax.data.batches import Example
from nadia_jax.data.corpus import Corpus
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from nadia_jax.generation.generator import Generator, Search
from nadia_jax.generation.scoring import make_scorer
from nadia_jax.io import files
from nadia_jax.io.progress import log
from nadia_jax.metrics.candidate_score import Objective, Scorer
from nadia_jax.models.network import Params
from nadia_jax.parsing import trees
from nadia_jax.parsing.choice import make_parser
from nadia_jax.runtime import checkpoints, hosts, memory, seeds
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.seq2seq import Ids
from nadia_jax.systems.nadia import card, codes, export, rated
from nadia_jax.systems.nadia.calibration import CalibrationStage, Judge
from nadia_jax.systems.nadia.candidates import with_candidates
from nadia_jax.systems.nadia.generator import (
    NadiaGenerator,
    encode_sources,
    make_sampler,
    opens_word,
)
from nadia_jax.systems.nadia.model_spec import OWN_BASE, ModelSpec, pretrained_base
from nadia_jax.systems.nadia.origin import Origin, recorded_style
from nadia_jax.systems.nadia.rewording import Rewording, RewordingLikelihood
from nadia_jax.systems.system import FIRST, report_too_long
from nadia_jax.text.protected import Sentence
from nadia_jax.text.style import Style
from nadia_jax.training.likelihood import Likelihood
from nadia_jax.training.stage import Stage, Validation


class Uncalibrated:
    """A backbone, trained by likelihood. `config.model` gives it trees, plans or codes."""

    STAGES: ClassVar[dict[str, tuple[str, ...]]] = {
        "likelihood": (*FIRST, "model", "syntax", "likelihood")
    }
    WRITING: ClassVar[tuple[str, ...]] = tuple(STAGES)

    def __init__(self, config: Config, run: RunFolder) -> None:
        self._config, self._run = config, run
        self.parser = make_parser(config.syntax)

    @staticmethod
    def read(config: Config) -> Corpus:
        return corpus_lib.load(config.data, config.seed)

    def check(self) -> dict[str, str]:
        if self._config.model.has_trees:
            self.parser.check()
        if self._config.reranking.pool:
            self._check_score()
        model = self._config.model
        if model.name and not model.start_from and not self._run.has_checkpoint("likelihood"):
            pretrained_base(model)
        return {"parser": self.parser.signature}

    @staticmethod
    def prepare(config: Config, corpus: Corpus) -> Corpus:
        """Parses what training will read, or finds it parsed."""
        size = max(config.likelihood.validation_size, config.calibration.validation_size)
        validation = splits.shuffled(corpus.validation, config.seed)[:size]
        if not config.model.has_trees:
            return corpus._replace(validation=validation)
        parser = make_parser(config.syntax)
        return corpus._replace(
            train=parsed.with_trees(corpus.train, parser),
            validation=parsed.with_trees(validation, parser),
        )

    def stage(self, name: str, corpus: Corpus) -> Stage:
        config, folder = self._config, self._run.path / "model"
        if not hosts.first(lambda: self._run.has_checkpoint("likelihood")):
            hosts.first(lambda: self._save_spec(corpus, folder))
        held_out = corpus.validation[: config.likelihood.validation_size]
        edges = codes.edges(corpus.train, config.model.codes)
        kind: Callable[..., Likelihood] = Likelihood
        if rewording := self._rewording:
            kind = functools.partial(RewordingLikelihood, rewording, config.model.plain_steps)
        stage = kind(
            self._spec.network,
            self._initial_weights,
            [example for _, example in self._encode(corpus.train, "training", edges)],
            [example for _, example in self._encode(held_out, "validation", edges)],
            config.likelihood,
            config.seed,
        )
        if start := config.calibration.start_step:
            if start > stage.steps:
                raise InputError(
                    f"config.calibration.start_step is {start}, and likelihood has only "
                    f"{stage.steps} steps. Lower it."
                )
            stage.milestones = frozenset([start])
        return stage

    def dry_run_stage(self, name: str, corpus: Corpus) -> Stage:
        return self.stage(name, corpus)

    def finish(self, corpus: Corpus) -> None:
        """The checkpoints are the result."""

    def generator(self, stage: str) -> Generator:
        if self._config.model.has_trees:
            self.parser.check()
            if (before := self._run.manifest()["parser"]) != (now := self.parser.signature):
                log.warning("The run's parser was %s, and is now %s.", before, now)
        _, weights = self._run.best_weights(stage, self._spec.network.shapes)
        return NadiaGenerator(self._spec, weights, self.parser)

    def export(self, stage: str, folder: Path, style: Style, compact: bool) -> None:
        config, spec = self._config, self._spec
        step, weights = self._run.best_weights(stage, self._spec.network.shapes)
        if not compact:
            export.write(folder, self._spec, weights, config.decoding)
        elif self._spec.base and not (self._run.path / "model" / OWN_BASE).exists():
            export.write_compact(folder, self._spec, weights)
        else:
            raise InputError(
                f"{self._run.path} is not an adapter on a pretrained model, and so has no compact "
                "export. Export the whole model."
            )
        scores = self._run.validation(stage, step)
        text = card.describe(
            config, spec, self.parser, style, stage=stage, step=step, scores=scores, compact=compact
        )
        files.write_text(folder / "README.md", text)

    @classmethod
    def exported(cls, config: Config, folder: Path) -> Generator:
        parser = make_parser(config.syntax)
        if config.model.has_trees:
            parser.check()
        return export.read(folder, config.model, parser)

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return make_scorer(self._config, self.parser)

    @functools.cached_property
    def _spec(self) -> ModelSpec:
        return ModelSpec.load(self._run.path / "model", self._config.model)

    @property
    def _rewording(self) -> Rewording | None:
        penalty = self._config.model.copy_penalty
        return Rewording(penalty, opens_word(self._spec.codec)) if penalty else None

    def _check_score(self) -> None:
        for name in Objective.of(self._config.score).names:
            self._scorer.metric(name)

    def _save_spec(self, corpus: Corpus, folder: Path) -> None:
        model = self._config.model
        if model.start_from:
            Origin(model.start_from).save_spec(model, folder)
        else:
            ModelSpec.create(model, corpus.train).save(folder)

    def _initial_weights(self) -> Params:
        if name := self._config.model.start_from:
            return Origin(name).initial_weights(self._spec, self._config.seed)
        return self._spec.initial_weights(self._config.seed)

    def _encode(
        self, pairs: Sequence[Pair], split: str, edges: Sequence[float] = ()
    ) -> list[tuple[Pair, Example]]:
        """The pairs that fit the model's limits, each with its token ids.

        A source has the code of its pair's bin among `edges` or, without them, the top code.
        """
        codec, examples = self._spec.codec, []
        read = trees.read if self._config.model.has_trees else lambda _: None
        binned = codes.bins(pairs, edges) if edges else [-1] * len(pairs)
        for pair, code in zip(pairs, binned, strict=True):
            source = codec.source(pair.source, read(pair.source_tree), code)
            target = codec.target(pair.target, read(pair.target_tree))
            if source and target:
                examples.append((pair, Example(source, (target,))))
        limits = "config.model.max_source_length or .max_target_length"
        report_too_long(len(pairs), len(examples), split, limits)
        return examples


class Nadia(Uncalibrated):
    """The same, and then rounds of calibration, each from the best of the stage before it."""

    STAGES: ClassVar[dict[str, tuple[str, ...]]] = Uncalibrated.STAGES | dict.fromkeys(
        ROUNDS, ("candidates", "score", "calibration")
    )
    WRITING: ClassVar[tuple[str, ...]] = tuple(STAGES)

    def check(self) -> dict[str, str]:
        self._check_score()
        if unpaired := self._config.candidates.unpaired:
            readers.read_sources(unpaired)
        for table in filter(None, rated.tables(self._config.candidates)):
            rated.read(table)
        return super().check()

    def stage(self, name: str, corpus: Corpus) -> Stage:
        if name not in ROUNDS:
            return super().stage(name, corpus)
        config, network = self._config, self._spec.network
        number = ROUNDS.index(name)
        before, seed = self.WRITING[number], seeds.of_round(config.seed, number)
        step = config.calibration.start_step if before == "likelihood" else 0

        def load_weights() -> Params:
            if step:
                return self._run.weights(before, step, network.shapes)
            return self._run.agreed_weights(before, network.shapes)

        if table := rated.tables(config.candidates)[number]:
            examples = self._rated(table)
        else:
            examples = with_candidates(
                self._sources(corpus, seed),
                load_weights=lambda: self._spec.for_search(
                    load_weights(), config.calibration.precision
                ),
                checkpoint=hosts.first(lambda: self._starting_point(before, step)),
                codec=self._spec.codec,
                sampler=make_sampler(self._spec),  # Its programs go when it does.
                scorer=self._scorer,
                settings=config,
                seed=seed,
                folder=self._run.path / "candidates",
            )
        validate = self._validator(corpus)
        return CalibrationStage(
            network,
            load_weights,
            examples,
            validate,
            config.calibration,
            seed,
            name,
            self._rewording,
            ranks_reference=bool(table),
        )

    def dry_run_stage(self, name: str, corpus: Corpus) -> Stage:
        if name not in ROUNDS:
            return super().dry_run_stage(name, corpus)
        config, count = self._config, 1 + self._config.candidates.per_source
        # References stand in for the candidates.
        examples = [
            Example(source, targets * count, tuple(range(count)))
            for _, (source, targets, _) in self._sources(corpus, config.seed)
        ]
        network, unjudged = self._spec.network, Validation({}, 0.0)
        return CalibrationStage(
            network, dict, examples, lambda _: unjudged, config.calibration, 0, name
        )

    def _validator(self, corpus: Corpus) -> Callable[[Params], Validation]:
        config, codec, sampler = self._config, self._spec.codec, make_sampler(self._spec)
        held_out = corpus.validation[: config.calibration.validation_size]
        pairs, encoded = zip(*self._encode(held_out, "validation"), strict=True)
        judge = Judge([p.source for p in pairs], [p.target for p in pairs], self._scorer, config)

        def validate(weights: Params) -> Validation:
            memory.release()  # What compiling has left behind would lie under the merged weights.
            weights = self._spec.for_search(weights, config.calibration.precision)

            def write(sources: Sequence[Ids]) -> list[str]:
                decoded = sampler(weights, sources, Search(config.decoding, 1, config.seed))
                outputs = [codec.read(found[0].ids) if found else None for found in decoded]
                return [output.text if output else "" for output in outputs]

            return judge(hosts.divided(write, [example.source for example in encoded]))

        return validate

    def _starting_point(self, stage: str, step: int) -> dict[str, float]:
        """Names the checkpoint of `stage` that a round starts from. Step 0 asks for the best."""
        result, kept = self._run.result(stage), checkpoints.steps(self._run.checkpoints(stage))
        if step and step not in kept:
            raise InputError(
                f"Likelihood kept no checkpoint of step {step}. Set config.calibration.start_step "
                f"to one of {kept}, or train in a new --workdir."
            )
        # Its score on validation tells this model from another that once stood in the folder.
        return {"step": step or result["best_step"], "merit": result["best_merit"]}

    def _sources(self, corpus: Corpus, seed: int) -> list[tuple[str, Example]]:
        # One pair for each source: a source's samples are the same wherever it stands.
        distinct = list({pair.source: pair for pair in corpus.train}.values())
        chosen = splits.sample(distinct, self._config.candidates.sources, seed)
        paired = [(pair.source, example) for pair, example in self._encode(chosen, "training")]
        return paired + self._unpaired()

    def _rated(self, table: str) -> list[Example]:
        config = self._config
        given = Corpus(rated.read(table), [], [])
        pairs = corpus_lib.in_style(given, recorded_style(self._run)).train
        if config.model.has_trees:
            pairs = parsed.with_trees(pairs, self.parser)
        return rated.ranked(self._encode(pairs, "rated"), self._scorer, config.score)

    def _unpaired(self) -> list[tuple[str, Example]]:
        """Their reference is empty, so they add to the margin loss alone."""
        if not (name := self._config.candidates.unpaired):
            return []
        codec, style = self._spec.codec, recorded_style(self._run) if self._run.begun else Style()
        styled = (style.for_model(Sentence(text))[0] for text in readers.read_sources(name))
        texts = list(filter(codec.fits, dict.fromkeys(styled)))
        encoded = zip(texts, encode_sources(codec, self.parser, texts), strict=True)
        return [(text, Example(ids, ((),))) for text, ids in encoded]
