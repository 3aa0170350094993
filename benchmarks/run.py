"""Items a second, ours beside each peer's, in turns on the same cores or card.

python benchmarks/run.py [--model=runs/quickstart] [--data=CORPUS] [--jobs=a,b] [--json=FILE]
"""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from absl import flags
from speed import timing

from nadia_jax import cli
from nadia_jax.errors import InputError
from nadia_jax.io import files
from nadia_jax.io.progress import log

QUICKSTART, RANDOM, PARAPHRASE = "runs/quickstart", "random", "paraphrase"
ADAPTER_JOBS = {"adapt_bart": "facebook/bart-base", "adapt_t5": "google/flan-t5-base"}
LSTM_JOBS = {"lstm_likelihood": "likelihood", "self_critical": "self_critical"}

NAMES = flags.DEFINE_list(
    "jobs", None, "By default, all but paraphrase and adapt_*, or those of --multi_generator."
)
MODEL = flags.DEFINE_string(
    "model", None, f"A run of NADIA ({QUICKSTART}), or {RANDOM!r} for bart-base with no download."
)
DATA = flags.DEFINE_string("data", "", "As config.data.train. The default is the run's own.")
RUN = flags.DEFINE_string(
    "multi_generator", None, "A finished run. The default is random weights and the sample."
)
PRECISION = flags.DEFINE_enum("precision", "float32", ["float32", "bfloat16"], "Of training NADIA.")
STEPS = flags.DEFINE_integer("steps", 4, "Training steps in a round.", lower_bound=1)
BATCH = flags.DEFINE_integer("batch_size", None, "Examples in a training step.", lower_bound=1)
BUCKETS = flags.DEFINE_integer("buckets", None, "Length buckets in training.", lower_bound=1)
SOURCES = flags.DEFINE_integer("sources", 64, "Decoded or scored in a round.", lower_bound=1)
ROUNDS = flags.DEFINE_integer("rounds", 5, "Timed rounds for each system.", lower_bound=1)
RELEASE = flags.DEFINE_list("release", [], "For paraphrase: an older CHECKOUT,RUN to time too.")
JSON = flags.DEFINE_string("json", None, "Write the median items a second here.")


def main(_: list[str]) -> None:
    # Every worker imports this file, and a peer's memory must not count JAX.
    from speed import paraphrase_job, peak

    # The systems' processes share a card, so none may take all of its memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if JSON.value:
        files.check_output(JSON.value, ())
    with tempfile.TemporaryDirectory() as scratch:
        jobs = _jobs(Path(scratch))
        usual = [name for name in jobs if name not in ADAPTER_JOBS]  # Those download their bases.
        names = NAMES.value or (list(LSTM_JOBS) if RUN.value and not MODEL.value else usual)
        known = [*jobs, PARAPHRASE]  # It has a model of its own, so it runs only if it is named.
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no job {unknown[0]!r}. Choose from {', '.join(known)}.")
        peaks = {kind: peak.gflops(kind) for kind in {"float32", PRECISION.value}}
        print("Peak GFLOPS:", ", ".join(f"{most:.0f} in {kind}" for kind, most in peaks.items()))
        medians: dict[str, object] = {}
        for name in names:
            if name == PARAPHRASE:
                sizes = SOURCES.value, ROUNDS.value
                model = MODEL.value or "ready"
                medians[name] = paraphrase_job.run(model, RELEASE.value, *sizes, Path(scratch))
            else:
                speeds = timing.in_turns(jobs[name](), ROUNDS.value)
                trains = name in ("train", "calibrate", *ADAPTER_JOBS)
                most = peaks[PRECISION.value if trains else "float32"]
                print(f"\n{timing.to_text(name, speeds, most)}", flush=True)
                medians[name] = {system: speed.median for system, speed in speeds.items()}
            if JSON.value:
                files.write_json(Path(JSON.value), medians)


def _jobs(scratch: Path) -> dict[str, Callable[[], timing.Job]]:
    from speed import lstm_jobs, nadia_jobs, score_job
    from speed.subject import Adapted, Subject

    model = MODEL.value or (QUICKSTART if Path(QUICKSTART).exists() else RANDOM)
    sizes = {flag.name: flag.value for flag in (BATCH, BUCKETS) if flag.value}
    training = {"precision": PRECISION.value, **sizes}

    @functools.cache
    def subject() -> Subject:
        if model == RANDOM:
            log.warning("The weights are random. For real lengths, train configs/quickstart.py.")
        return Subject(None if model == RANDOM else model, DATA.value, training, scratch)

    def adapt(base: str) -> timing.Job:
        return nadia_jobs.adapt(Adapted(base, DATA.value, training, scratch), STEPS.value)

    # Random weights write no sentences to score.
    scoring = (
        {"score": lambda: score_job.score(subject(), SOURCES.value)} if model != RANDOM else {}
    )
    return {
        "train": lambda: nadia_jobs.train(subject(), STEPS.value),
        "calibrate": lambda: nadia_jobs.calibrate(subject(), STEPS.value),
        "beam": lambda: nadia_jobs.beam(subject(), SOURCES.value),
        "sample": lambda: nadia_jobs.sample(subject(), SOURCES.value),
        **scoring,
        **{name: functools.partial(adapt, base) for name, base in ADAPTER_JOBS.items()},
        **{
            name: functools.partial(lstm_jobs.job, RUN.value, stage, STEPS.value, sizes)
            for name, stage in LSTM_JOBS.items()
        },
    }


if __name__ == "__main__":
    cli.run(main)
