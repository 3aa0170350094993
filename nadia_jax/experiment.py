"""From a config to a trained run."""

import contextlib
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from nadia_jax import config as config_lib
from nadia_jax import resume_checks
from nadia_jax.checks import audit
from nadia_jax.config import released
from nadia_jax.data import corpus as corpus_lib
from nadia_jax.errors import InputError
from nadia_jax.io import files
from nadia_jax.io.progress import log
from nadia_jax.metrics.registry import metric_names
from nadia_jax.runtime import hosts, memory, parallel
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia import origin
from nadia_jax.systems.system import System, stages_through, system_class
from nadia_jax.text.style import Style
from nadia_jax.training import batch_sizes, loop
from nadia_jax.training.callbacks import Callback

_BEFORE_CHECKS = "before_checks"  # In `run.json`, of a run that began before the checks existed.
_PATIENCE_SECONDS = 70  # NFS remembers for up to a minute that a file was not there.


class CheckedRun(NamedTuple):
    """A config and a corpus that have passed every quick check."""

    config: config_lib.Config
    run: RunFolder
    system: System
    stages: list[str]
    corpus: corpus_lib.Corpus
    facts: dict[str, Any]  # For `run.json`.

    def refuse_changes(self) -> str | None:
        """Gives the stage that has been made longer, if one has."""
        if not self.run.begun:
            return None
        stages = system_class(self.run.config().system).STAGES
        return resume_checks.refuse(self.run, stages, self.config, self.facts)


def prepare(config: config_lib.Config) -> None:
    """Parses and stores the corpus, where `train` will find it."""
    parallel.use_compilation_cache()
    with tempfile.TemporaryDirectory() as scratch:
        config, style = _settled(config, RunFolder(scratch))
    system_class(config.system).prepare(config, _read(config, style))
    log.info("The corpus is ready. What was parsed is in %s.", files.cache_folder("corpora"))


def train(
    config: config_lib.Config,
    workdir: str | Path,
    until: str = "",
    profile: int = 0,
    callback: Callback | None = None,
) -> None:
    """Runs the unfinished stages, through the last or through `until`. Every host calls it."""
    job = checked(config, RunFolder(workdir), until)
    config, run, system, corpus = job.config, job.run, job.system, job.corpus
    with contextlib.ExitStack() as held:
        hosts.first(lambda: held.enter_context(run.locked()))
        unfinished = hosts.first(lambda: _open(job))
        if not all(hosts.each(lambda: _appears(run))):
            raise InputError(
                f"Not every host sees {run.path}. Choose a run folder on a shared disk or gs://."
            )
        if unfinished:
            corpus = system.prepare(config, corpus)
        else:
            log.info("%s is already trained. There is nothing to do.", run.path)
        for name in unfinished:
            loop.train(
                system.stage(name, corpus), run, config.seed, config.mapping, profile, callback
            )
            memory.release()
        hosts.first(lambda: system.finish(corpus))


def checked(config: config_lib.Config, run: RunFolder, until: str) -> CheckedRun:
    """Reads the corpus, and finds the models. Nothing is written to `run`."""
    parallel.use_compilation_cache()
    jobs: list[CheckedRun] = []

    def check() -> dict[str, Any]:
        run.check_usable()
        stages = stages_through(config, until)
        metric_names(config.evaluation)
        named, style = _settled(config, run)
        system = system_class(named.system)(named, run)
        corpus = _read(named, style)
        digests = {split: files.fingerprint(pairs) for split, pairs in corpus._asdict().items()}
        style = style or Style.of([pair.target for pair in corpus.train])
        facts: dict[str, Any] = {"corpus": digests, "style": style._asdict(), **system.check()}
        if _began_before_checks(run):
            facts[_BEFORE_CHECKS] = True
        jobs.append(CheckedRun(named, run, system, stages, corpus, facts))
        return config_lib.flatten(named, "config.") | {"last stage": until} | facts

    resume_checks.refuse_among_hosts(hosts.each(check))
    return jobs[0]


def _open(job: CheckedRun) -> list[str]:
    """Writes what describes the run, and gives the stages that are left."""
    run = job.run
    if longer := job.refuse_changes():
        log.info("%s has more epochs than before, and goes on.", longer)
        run.reopen(longer)
    run.write_manifest(job.config, **job.facts)
    for split in corpus_lib.HELD_OUT:
        run.write_split(split, [(pair.source, pair.target) for pair in getattr(job.corpus, split)])
    return [name for name in job.stages if not run.finished(name)]


def _appears(run: RunFolder) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not run.begun and time.monotonic() < deadline:
        time.sleep(1)
    return run.begun


def _settled(config: config_lib.Config, run: RunFolder) -> tuple[config_lib.Config, Style | None]:
    """The config as the run will record it, and the style of the model that it starts from."""
    config, style = origin.inherited(config, run)
    config = _labelled(_with_parser_named(config, run), run)
    return batch_sizes.settled(as_begun(config, run), run), style


def as_begun(config: config_lib.Config, run: RunFolder) -> config_lib.Config:
    """A run that release 0.1.0 began goes on without the checks, and on its own settings."""
    if not _began_before_checks(run):
        return config
    config = config_lib.updated(config, {"checks": {"enabled": False}}, "config")
    kept = config_lib.without_new_defaults(config, run.config())
    if changes := resume_checks.changed(kept, config, vars(config)):
        shown = ", ".join(f"{key}={stored}" for key, (stored, _) in changes.items())
        log.info("%s began under earlier defaults, and keeps %s.", run.path, shown)
    return kept


def _read(config: config_lib.Config, style: Style | None) -> corpus_lib.Corpus:
    corpus = system_class(config.system).read(config)
    if config.checks.filter_training:
        if config.system == "parser":
            raise InputError(
                "A treebank has no paraphrases to check. Unset checks.filter_training."
            )
        corpus = corpus._replace(train=audit.passing(corpus.train, config.checks))
    return corpus_lib.in_style(corpus, style) if style else corpus


def _began_before_checks(run: RunFolder) -> bool:
    if not run.begun:
        return False
    manifest = run.manifest()
    return released.wrote(manifest["config"]) or _BEFORE_CHECKS in manifest


def _labelled(config: config_lib.Config, run: RunFolder) -> config_lib.Config:
    """A run that an earlier release began under a wrong name carries on under that name."""
    if run.begun and (before := run.config()).system == config.system:
        ablations = config_lib.presets.get(before.system).ablations
        is_ablation = any(not config_lib.contradiction(before, name) for name in ablations)
        if is_ablation or config_lib.contradiction(before, before.system):
            return config
    named = config_lib.labelled(config)
    if named.system != config.system:
        log.info("With these settings, %s is %s, and is recorded so.", config.system, named.system)
    return named


def _with_parser_named(config: config_lib.Config, run: RunFolder) -> config_lib.Config:
    """A run records its parser by name, so that no later default changes it."""
    if config.syntax.parser != config_lib.AUTO:
        return config
    name = run.config().syntax.parser if run.begun and run.has_checkpoint("likelihood") else "span"
    return config_lib.updated(config, {"syntax": {"parser": name}}, "config")
