"""From a config to a trained run, and from a run folder to a paraphraser."""

import json
from pathlib import Path

from nadia_jax import config as config_lib
from nadia_jax.data import corpus as corpus_lib
from nadia_jax.errors import InputError
from nadia_jax.runtime import files
from nadia_jax.runtime.progress import log
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia.system import Nadia
from nadia_jax.training import loop

SYSTEMS = {"nadia": Nadia}
# These change no weight, and so may change between two starts of one run.
_HARMLESS = ("workers", "log_every", "checkpoint_every", "keep_checkpoints", "shard_size")


def train(config: config_lib.Config, workdir: str | Path, until: str = "") -> None:
    """Runs the unfinished stages, through the last or through `until`."""
    run = RunFolder(workdir)
    run.check_usable()
    system = SYSTEMS[config.system](config, run)
    stages = [name for name, _ in system.STAGES]
    if until:
        stages = stages[: stages.index(_known_stage(until, stages)) + 1]
    corpus = corpus_lib.load(config.data, config.seed)
    facts = {
        "corpus": {split: files.fingerprint(pairs) for split, pairs in corpus._asdict().items()},
        "parser": system.parser.signature,
    }
    system.check()

    with run.locked():
        _refuse_changes(run, config, facts)
        run.write_manifest(config, **facts)
        for split in corpus_lib.HELD_OUT:
            rows = ({"source": p.source, "target": p.target} for p in getattr(corpus, split))
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            files.write_text(run.path / "splits" / f"{split}.jsonl", "".join(lines))

        unfinished = [name for name in stages if not run.finished(name)]
        if not unfinished:
            log.info("%s is already trained. There is nothing to do.", run.path)
            return
        corpus = system.prepare(corpus)
        for name in unfinished:
            loop.train(system.stage(name, corpus), run, config.seed)


def _known_stage(name: str, stages: list[str]) -> str:
    if name not in stages:
        raise InputError(f"There is no stage {name!r}. Choose one of {', '.join(stages)}.")
    return name


def _refuse_changes(run: RunFolder, config: config_lib.Config, facts: dict) -> None:
    """A stage's settings are free until it has a checkpoint, and so is the corpus."""
    if not run.begun:
        return
    before = run.config()
    stages = SYSTEMS[before.system].STAGES
    fixed = [section for name, sections in stages if run.has_checkpoint(name) for section in sections]
    if not fixed:
        return
    old, new = config_lib.flatten(before), config_lib.flatten(config)
    changes = [
        f"config.{key} was {old[key]!r} and is now {new[key]!r}"
        for key in new
        if old[key] != new[key] and key.split(".")[0] in fixed and not key.endswith(_HARMLESS)
    ]
    manifest = run.manifest()
    for split in ("train", "validation"):
        if manifest["corpus"][split] != facts["corpus"][split]:
            changes.append(f"the {split} pairs are different")
    if changes:
        raise InputError(
            f"{run.path} was trained otherwise: {'; '.join(changes[:3])}. "
            "Undo the change, or choose a new --workdir."
        )
