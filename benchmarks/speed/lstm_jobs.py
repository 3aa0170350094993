"""Training steps of the multi-generator system: the same weights and batches for both sides."""

import contextlib
import functools
import itertools
import tempfile
from collections.abc import Iterator
from typing import Any

import jax

from nadia_jax import config
from nadia_jax.data.corpus import Corpus
from nadia_jax.errors import InputError
from nadia_jax.models.network import Params
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.lstm.multi_generator import MultiGenerator
from speed import peers
from speed.stepping import stepping
from speed.timing import OURS, Job, Round


class _Untrained(MultiGenerator):
    """Its outputs seldom end, so its rollouts are longer than a trained model's."""

    def best(self, stage: str, part: str) -> Params:
        return self.network(part).init(jax.random.key(0))


@contextlib.contextmanager
def _system(
    workdir: str | None, changes: dict[str, Any]
) -> Iterator[tuple[MultiGenerator, Corpus]]:
    if workdir:
        run = RunFolder(workdir)
        if run.config().system != "multi_generator" or not run.finished("generator_discriminator"):
            raise InputError(f"{workdir} is not a finished run of multi_generator. Name one.")
        # PyTorch's side has the whole vocabulary in every step.
        settings = config.updated(run.config(), {"lstm": {"shortlist": 0}, **changes}, "config")
        yield MultiGenerator(settings, run), MultiGenerator.read(settings)
        return
    c = config.for_system("multi_generator")
    c.data.train = "sample:"
    with tempfile.TemporaryDirectory() as folder:
        untrained = _Untrained(
            config.updated(config.validate(c), changes, "config"), RunFolder(folder)
        )
        corpus = untrained.read(untrained.config)
        untrained.stage("likelihood", corpus)  # Learns the vocabulary.
        yield untrained, corpus


def job(workdir: str | None, name: str, steps: int, sizes: dict[str, int]) -> Job:
    """`sizes` has changes to the stage's settings."""
    with _system(workdir, {name: sizes}) as (system, corpus):
        stage = system.stage(name, corpus)
        batches = list(itertools.islice(stage.batches(0), steps))
        weights = jax.device_get(stage.init().weights)
    sides = [[(part.ids, part.mask) for part in batch[:2]] for batch in batches]
    peer = functools.partial(peers.set_up, "pytorch_lstm_steps.training", weights, name, sides)
    systems = {
        OURS: functools.partial(_training, workdir, name, steps, sizes),
        "pytorch": functools.partial(peer, stage.settings, True),
        "pytorch_grouped": functools.partial(peer, stage.settings, False),
    }
    return Job(sum(int(batch.source.mask[..., 0].sum()) for batch in batches), systems)


def _training(workdir: str | None, name: str, steps: int, sizes: dict[str, int]) -> Round:
    with _system(workdir, {name: sizes}) as (system, corpus):
        return stepping(system.stage(name, corpus), steps)
