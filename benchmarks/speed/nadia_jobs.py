"""NADIA's training and decoding: the same weights and token ids for every system."""

import functools
import importlib.util
import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from nadia_jax import config
from nadia_jax.data import splits
from nadia_jax.data.batches import Example
from nadia_jax.generation.generator import Search
from nadia_jax.seq2seq import Batch, Ids
from nadia_jax.systems.nadia.calibration import CalibrationStage
from nadia_jax.systems.nadia.generator import make_sampler
from nadia_jax.training.gradient_stage import GradientStage, sequence_batches
from nadia_jax.training.likelihood import Likelihood
from nadia_jax.training.stage import Validation
from speed import peers
from speed.stepping import stepping
from speed.subject import Subject, load_spec, load_weights
from speed.timing import OURS, Job, Round

SAMPLES = 8
Outputs = Sequence[Sequence[Ids]]


def train(subject: Subject, steps: int) -> Job:
    """Our batches are an epoch's first, with its shapes. The peers regroup their pairs."""
    examples, settings = [e for _, e in subject.examples], subject.config.likelihood
    batches = itertools.islice(sequence_batches(examples, settings, 0).starting_at(0), steps)
    seen = splits.shuffled([example for batch in batches for example in _examples(batch)], 0)
    grouped = sorted(seen, key=lambda example: len(example.source))
    systems = {
        OURS: partial(_training, subject.folder, subject.config, examples, steps),
        "pytorch": _peer_training(subject, "likelihood", seen),
        "pytorch_grouped": _peer_training(subject, "likelihood", grouped),
    }
    return Job(len(seen), systems, lambda _: _training_flops(subject, seen))


def adapt(subject: Subject, steps: int) -> Job:
    """`train` for an adapter, beside PEFT on batches that are grouped by length."""
    job = train(subject, steps)
    return job._replace(systems={OURS: job.systems[OURS], "peft": job.systems["pytorch_grouped"]})


def calibrate(subject: Subject, steps: int) -> Job:
    """Ranks are arbitrary, since they change no work."""
    settings = subject.config.calibration
    examples = [
        Example(example.source, (*example.targets, *found), tuple(range(1 + len(found))))
        for (_, example), found in zip(subject.examples, candidates(subject, 64), strict=False)
    ]
    batches = itertools.islice(sequence_batches(examples, settings, 0).starting_at(0), steps)
    seen = splits.shuffled([example for batch in batches for example in _examples(batch)], 0)
    systems = {
        OURS: partial(_training, subject.folder, subject.config, examples, steps),
        "pytorch": _peer_training(subject, "calibration", seen),
    }
    return Job(len(seen), systems, lambda _: _training_flops(subject, seen))


def beam(subject: Subject, count: int) -> Job:
    options = config.Decoding(batch_size=subject.config.decoding.batch_size)
    return _decoding_job(subject, count, options, 1)._replace(agreement=_same)


def sample(subject: Subject, count: int) -> Job:
    """With no nucleus, for which the peers would sort the vocabulary."""
    options = config.Decoding(
        method="sample",
        temperature=subject.config.candidates.temperature,
        batch_size=subject.config.decoding.batch_size,
    )
    return _decoding_job(subject, count, options, SAMPLES)._replace(agreement=_mean_length)


@functools.cache
def candidates(subject: Subject, count: int) -> Outputs:
    """For the first sources, as calibration draws them."""
    wanted = subject.config.candidates
    options = config.Decoding(method="sample", temperature=wanted.temperature, top_p=wanted.top_p)
    sources = [example.source for _, example in subject.examples[:count]]
    return _decoding(subject.folder, subject.config, sources, options, SAMPLES)()


def _decoding_job(subject: Subject, count: int, options: config.Decoding, n: int) -> Job:
    sources, folder = [e.source for _, e in subject.examples[:count]], subject.folder
    task = sources, options, n
    systems = {
        OURS: partial(_decoding, folder, subject.config, *task),
        f"{OURS}_steered": partial(_decoding, folder, subject.config, *task, steered=True),
        "pytorch": partial(peers.set_up, "pytorch_bart.decoding", folder, *task),
    }
    if importlib.util.find_spec("ctranslate2"):  # An image for GPUs may lack it.
        peers.set_up("ctranslate2_bart.convert", folder)
        for name, kind in (("ctranslate2", "float32"), ("ctranslate2_int8", "int8")):
            systems[name] = partial(peers.set_up, "ctranslate2_bart.decoding", folder, kind, *task)

    def flops(outputs: Outputs) -> float:
        """Every beam counts as long as the best one."""
        written = sum(len(ids) for found in outputs for ids in found)
        beams = options.beam_size if options.method == "beam" else 1
        return subject.flops(sum(map(len, sources)), beams * written)

    return Job(len(sources), systems, flops)


def _decoding(
    folder: Path,
    settings: config.Config,
    sources: list[Ids],
    options: config.Decoding,
    n: int,
    steered: bool = False,
) -> Round:
    """`steered` adds the work of the Paraphraser's steering, with no phrase and no penalty."""
    spec = load_spec(folder, settings)
    decoder, weights = make_sampler(spec), spec.for_search(load_weights(folder, spec))
    phrases = [()] * len(sources) if steered else None
    search = partial(decoder, weights, sources, Search(options, n), phrases=phrases)
    return lambda: [[h.ids for h in found] for found in search()]


def _training(folder: Path, settings: config.Config, examples: list[Example], steps: int) -> Round:
    spec, unjudged = load_spec(folder, settings), Validation({}, 0.0)
    start = spec.network, lambda: load_weights(folder, spec), examples
    stage: GradientStage = (
        Likelihood(*start, examples[:1], settings.likelihood, 0)
        if len(examples[0].targets) == 1
        else CalibrationStage(*start, lambda _: unjudged, settings.calibration, 0)
    )
    return stepping(stage, steps)


def _peer_training(subject: Subject, stage: str, examples: list[Example]) -> Any:
    settings, rows = getattr(subject.config, stage), list(map(tuple, examples))
    size = settings.batch_size
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    task = subject.folder, stage, batches, settings, _rank(subject)
    return partial(peers.set_up, "pytorch_bart.training", *task)


def _rank(subject: Subject) -> int:
    """A run's own adapter has been merged by its export."""
    return subject.config.model.lora_rank if subject.spec.base else 0


def _examples(batch: Batch) -> list[Example]:
    """The inverse of batching."""
    source, targets, ranks = jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), batch)
    examples = []
    for row in np.flatnonzero(source.mask[:, 0]):
        real = np.flatnonzero(targets.mask[row, :, 0])
        written = [targets.ids[row, n][targets.mask[row, n]].tolist() for n in real]
        read = source.ids[row][source.mask[row]].tolist()
        own = ranks[row, real].tolist()
        examples.append(Example(tuple(read), tuple(map(tuple, written)), tuple(own)))
    return examples


def _training_flops(subject: Subject, examples: Sequence[Example]) -> float:
    written = sum(len(target) for example in examples for target in example.targets)
    passes = 2 if _rank(subject) else 3  # A frozen weight gets no gradient.
    return passes * subject.flops(sum(len(example.source) for example in examples), written)


def _same(theirs: Outputs, ours: Outputs) -> str:
    return f"{sum(a == b for a, b in zip(theirs, ours, strict=True))} of {len(ours)} as ours"


def _mean_length(theirs: Outputs, _: Outputs) -> str:
    return f"{np.mean([len(ids) for found in theirs for ids in found]):.1f} tokens"
