"""From a run folder or an export to a paraphraser, its held-out outputs, or an export."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

from nadia_jax.errors import InputError
from nadia_jax.generation import engines, options
from nadia_jax.generation.paraphraser import Paraphraser
from nadia_jax.generation.pipeline import Pipeline
from nadia_jax.generation.pool import Pool
from nadia_jax.io import files
from nadia_jax.io.progress import log
from nadia_jax.parsing import span_files
from nadia_jax.parsing.choice import own_folder
from nadia_jax.runtime import export_folder, hosts, parallel
from nadia_jax.runtime.export_folder import ExportFolder
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia.origin import recorded_style
from nadia_jax.systems.system import Paraphrasing, stages_through, system_class
from nadia_jax.text.protected import Sentence
from nadia_jax.text.style import Style


class Written(NamedTuple):
    """A held-out pair, with what the model wrote for it."""

    source: str
    reference: str
    output: str  # Empty if the model wrote nothing whole.
    plan: str


def load(path: str | Path, stage: str = "", engine: str = engines.AUTO) -> Paraphraser:
    engines.check_name(engine)
    parallel.use_compilation_cache()
    folder = export_folder.locate(path)
    if export_folder.is_export(folder):
        return _load_export(ExportFolder(folder), stage, engine)
    run = RunFolder(folder)
    config, stage = run.config(), _chosen_stage(run, stage)
    generator = _system(run).generator(stage)
    return Paraphraser(generator, recorded_style(run), config, _identity(run, stage), engine)


def stages(workdir: str | Path) -> tuple[str, ...]:
    """Those that change what the run writes."""
    return _writing(RunFolder(workdir))


def write_held_out(
    workdir: str | Path, stage: str, split: str, limit: int | None, n: int = 1
) -> list[Written]:
    """The model's first `n` outputs for each of a split's first `limit` pairs, copies included."""
    run = RunFolder(workdir)
    config, pairs = run.config(), run.read_split(split)[:limit]
    if (pool := config.reranking.pool) and n > pool:
        raise InputError(f"This run ranks a pool of {pool} and not {n}. Ask for fewer outputs.")
    if not pool and config.decoding.method == "greedy" and n > config.outputs:
        raise InputError(
            f"This run decodes greedily, which gives {config.outputs} for a source and not {n}. "
            "Ask for fewer outputs."
        )
    pipeline = Pipeline(_system(run).generator(_chosen_stage(run, stage)), config)
    if any(found != run.restored for found in hosts.each(lambda: run.restored)):
        raise InputError(f"{run.path} saved a checkpoint as the hosts read it. Run this again.")

    def write(sources: Sequence[str]) -> list[list[tuple[str, str]]]:
        pools = [Pool(Sentence(source), distinct=bool(pool)) for source in sources]
        chosen = pipeline(pools, options.for_evaluation(config, n))
        return [[(e.output.text, e.candidate.written_plan) for e in found] for found in chosen]

    sources = list(dict.fromkeys(source for source, _ in pairs))  # One may have several references.
    rows, written = [], dict(zip(sources, hosts.divided(write, sources), strict=True))
    for pair in pairs:
        whole = [Written(*pair, *candidate) for candidate in written[pair[0]]]
        rows += whole + [Written(*pair, "", "")] * (n - len(whole))
    if lacking := sum(not row.output for row in rows):
        log.warning(
            "%d of %d outputs were cut short or absent, and count as empty.", lacking, len(rows)
        )
    return rows


def by_source(rows: list[Written], n: int) -> tuple[list[str], list[list[str]], list[str]]:
    """Sources, their outputs and their references, as the evaluator takes them."""
    outputs = [[row.output for row in rows[i : i + n]] for i in range(0, len(rows), n)]
    return [row.source for row in rows[::n]], outputs, [row.reference for row in rows[::n]]


def export(
    workdir: str | Path,
    output: str | Path,
    stage: str = "",
    compact: bool = False,
    step: int | None = None,
) -> None:
    if "://" in str(output):
        raise InputError(f"{output} is not a local folder. Export to one, and upload that.")
    run, folder = RunFolder(workdir), Path(output).expanduser().resolve()
    config, stage = run.config(), _chosen_stage(run, stage)
    if step is not None:
        run.choose(stage, step)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{output} exists and is not empty. Choose a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        whole = Path(scratch) / "export"
        style = recorded_style(run)
        _system(run).export(stage, whole, style, compact)
        # An export is for sharing, so it takes its parser along, and names none of the run's data.
        config = export_folder.shareable(config, compact)
        if parser := own_folder(config.syntax):
            for name in (span_files.WEIGHTS, span_files.DESCRIPTION):
                files.write_bytes(whole / export_folder.PARSER / name, (parser / name).read_bytes())
            config = export_folder.with_parser(config, export_folder.PARSER)
        facts = {"stage": stage, "identity": _identity(run, stage), "style": style._asdict()}
        export_folder.write_manifest(whole, config, **facts)
        whole.replace(folder)
    log.info("Exported %s to %s.", stage, output)


def _load_export(exported: ExportFolder, stage: str, engine: str) -> Paraphraser:
    manifest, config, folder = exported.manifest, exported.config(), exported.path
    if stage not in ("", manifest["stage"]):
        raise InputError(f"{folder} is an export of {manifest['stage']}, and has no other stage.")
    generator = cast(type[Paraphrasing], system_class(config.system)).exported(config, folder)
    return Paraphraser(generator, Style(**manifest["style"]), config, manifest["identity"], engine)


def _system(run: RunFolder) -> Paraphrasing:
    config = run.config()
    if isinstance(system := system_class(config.system)(config, run), Paraphrasing):
        return system
    raise InputError(
        f"{run.path} holds a parser, which does not paraphrase. Give the folder of a "
        "paraphraser, or use this one with the parse command."
    )


def _writing(run: RunFolder, last: str = "") -> tuple[str, ...]:
    return tuple(filter(_system(run).WRITING.__contains__, stages_through(run.config(), last)))


def _chosen_stage(run: RunFolder, stage: str) -> str:
    """After a stage that trains only a discriminator, the model stands as it did before."""
    writing = _writing(run, stage)
    stage = writing[-1] if stage else next(filter(run.trained, reversed(writing)), writing[0])
    if run.has_checkpoint(stage) and not run.finished(writing[-1]):
        log.warning(
            "%s has not finished %s. Using the best of %s so far.", run.path, writing[-1], stage
        )
    return stage


def _identity(run: RunFolder, stage: str) -> str:
    step = run.restored[stage]
    return files.fingerprint([run.manifest(), stage, step, run.validation(stage, step)])
