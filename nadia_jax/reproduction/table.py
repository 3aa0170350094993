"""The folder of one table: trains its rows, keeps what they write, and reports on all it has."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import jax

from nadia_jax import config, experiment, inference
from nadia_jax.data import corpus as corpus_lib
from nadia_jax.errors import InputError, Preempted
from nadia_jax.evaluation import report
from nadia_jax.evaluation.evaluator import COPY, REFERENCE
from nadia_jax.io import files, textfiles
from nadia_jax.io.progress import log
from nadia_jax.metrics.registry import Metric, make_metrics, metric_names
from nadia_jax.parsing.choice import make_parser
from nadia_jax.reproduction import saved, sharing
from nadia_jax.reproduction.recipes import PAPERS, SCALES, Recipes
from nadia_jax.reproduction.saved import Saved
from nadia_jax.runtime import hosts, memory, parallel, preemption
from nadia_jax.runtime.run_folder import RunFolder

FORMAT = 1
_MANIFEST = "table.json"
# The corpora that each paper has figures of. On any other, the first one's are shown.
_FIGURES = {"nadia": ("paranmt_small", "diverse_quora"), "multi_generator": ("quora", "twitter")}
_TITLES = {"nadia": "NADIA", "multi_generator": "The multi-generator system"}


class Table:
    def __init__(
        self, recipes: Recipes, workdir: str | Path, split: str = "test", limit: int | None = None
    ) -> None:
        """Reads the corpus and finds the metrics' models, to fail now and not hours in."""
        if "://" in str(workdir):
            raise InputError(f"{workdir} is not on a disk, where rows can share files. Choose one.")
        self._recipes, self._split, self._path = recipes, split, Path(workdir).expanduser()
        self._scale = SCALES[recipes.paper, recipes.scale]
        self.folder = self._path if split == "test" else self._path / split  # Of the report.
        self._outputs = self.folder / "outputs"
        files.check_folder(self._path, _MANIFEST, "a table's folder", "--workdir")

        parallel.use_compilation_cache()
        shared = recipes.config(PAPERS[recipes.paper][0])
        self._corpus = corpus_lib.load(shared.data, shared.seed)
        self._digest = files.fingerprint(map(files.fingerprint, self._corpus))
        self._pairs = getattr(self._corpus, split)[: limit or self._scale.sources]
        self._sources = [pair.source for pair in self._pairs]
        self._metrics = self._make_metrics(shared)
        hosts.first(self._open)

    def add_published(self, name: str, path: str) -> None:
        """The file has a line, or as many consecutive lines, for every source of the split."""
        taken = (*PAPERS[self._recipes.paper], COPY, REFERENCE)
        if name in taken or not re.fullmatch(r"\w[\w+-]*", name) or not path:
            raise InputError(f"Write --published=NAME=FILE, with a new name of one word: {name!r}.")
        sources = [pair.source for pair in getattr(self._corpus, self._split)]
        lines = textfiles.read_lines(path)
        textfiles.check_lengths(path, lines)
        n, left = divmod(len(lines), len(sources))
        if not n or any(lines[len(lines) - left :]):  # Blank lines at the end are harmless.
            raise InputError(
                f"{path} has {len(lines)} lines, and the {self._split} split has {len(sources)} "
                "sources. Give the same number of outputs for each."
            )
        found = Saved(name, 0, sources, [lines[i * n : i * n + n] for i in range(len(sources))])
        hosts.first(lambda: found.write(self._outputs))

    def add_rows(
        self, rows: Sequence[str], seeds: Sequence[int], reuse: Sequence[str] = ()
    ) -> None:
        """Trains and decodes what is missing. `reuse` has other runs, or tables, to share with."""
        wanted = [self._recipes.config(self._recipes.row(row), s) for s in seeds for row in rows]
        wanted = [experiment.as_begun(c, self._run(c.system, c.seed)) for c in wanted]
        for folder in reuse:
            if not (Path(folder).expanduser() / _MANIFEST).exists():
                RunFolder(folder).manifest()
        for place in hosts.first(lambda: self._missing(wanted)):
            self._add(wanted[place], reuse)
            jax.clear_caches()  # A process can hold only so many compiled programs.
            memory.release()

    def write_report(self) -> report.Findings:
        """Of every row that has outputs for these sources, whichever call made them."""
        recipes, count = self._recipes, len(self._sources)
        order = {row: place for place, row in enumerate(PAPERS[recipes.paper])}
        found = []
        for kept in saved.read_all(self._outputs):
            if kept.covers(self._sources, self._digest):
                found.append(kept)
            else:
                log.warning("Left out %s, whose outputs are of other or fewer sources.", kept.row)
        if not found:
            raise InputError(f"{self.folder} has no outputs of these sources. Give some --rows.")
        found.sort(key=lambda kept: (order.get(kept.row, len(order)), kept.row, kept.seed))

        rows: dict[str, list[report.Run]] = {}
        for kept in found:
            run = self._run(kept.row, kept.seed)
            plans = kept.plans[:count] if any(map(any, kept.plans)) else ()
            workdir = run.path if kept.config and run.begun else None
            rows.setdefault(kept.row, []).append(report.Run(kept.outputs[:count], plans, workdir))
        scored_on, figures = recipes.test or recipes.corpus, _FIGURES[recipes.paper]
        return report.write_report(
            self.folder,
            rows,
            self._metrics,
            self._sources,
            [pair.target for pair in self._pairs],
            training={sentence for pair in self._corpus.train for sentence in pair[:2]},
            paper=recipes.paper,
            corpus=scored_on if scored_on in figures else figures[0],
            title=f"{_TITLES[recipes.paper]} and its baselines",
            notes=self._notes(found),
        )

    def _open(self) -> None:
        path = self._path / _MANIFEST
        ours = {"format": FORMAT, "paper": self._recipes.paper, "scale": self._recipes.scale}
        ours["corpus"] = self._digest
        # Until there is work to lose, a mistaken flag can be put right.
        work = "runs/*/*/*/checkpoints/*", "outputs/*", "validation/outputs/*"
        if any(any(self._path.glob(pattern)) for pattern in work):
            files.check_format(before := files.read_json(path), FORMAT, path)
            if other := [key for key in ours if before.get(key) != ours[key]]:
                raise InputError(
                    f"{self._path} holds a table of another {other[0]}. Choose a new --workdir."
                )
        files.write_json(path, ours)

    def _make_metrics(self, shared: config.Config) -> list[Metric]:
        names = metric_names(shared.evaluation)
        if "evaluation.metrics" not in self._recipes.changes_to(shared.system):
            # Validation is for choosing, and `entailment` must stay an independent check.
            names += [m for m in self._scale.metrics if self._split == "test" or m != "entailment"]
        wanted = dataclasses.replace(shared.evaluation, metrics=",".join(names))
        return make_metrics(wanted, make_parser(shared.syntax))

    def _missing(self, wanted: Sequence[config.Config]) -> list[int]:
        """The places of those that have no outputs yet."""
        kept = [k for k in saved.read_all(self._outputs) if k.covers(self._sources, self._digest)]
        return [
            i for i, settings in enumerate(wanted) if not any(k.made_by(settings) for k in kept)
        ]

    def _add(self, settings: config.Config, reuse: Sequence[str]) -> None:
        row, seed, n = settings.system, settings.seed, settings.outputs
        log.info("Row %s, seed %d.", row, seed)
        job = experiment.checked(settings, self._run(row, seed), "")

        def share() -> None:
            with job.run.locked():
                sharing.adopt(job, _runs_in([self._path, *reuse]))

        hosts.first(share)
        with preemption.watching():
            experiment.train(settings, job.run.path)
            if preemption.requested():  # It came during the last step, and more rows may follow.
                raise Preempted(f"the training of {row}")
        written = inference.write_held_out(job.run.path, "", self._split, len(self._sources), n)
        sources, outputs, _ = inference.by_source(written, n)
        plans = [[one.plan for one in written[i : i + n]] for i in range(0, len(written), n)]
        made_by = self._digest, dataclasses.asdict(settings), self._recipes.changes_to(row)
        found = Saved(row, seed, sources, outputs, plans, *made_by)
        hosts.first(lambda: found.write(self._outputs))

    def _run(self, row: str, seed: int) -> RunFolder:
        return RunFolder(self._path / "runs" / row / f"seed_{seed}")

    def _notes(self, found: Sequence[Saved]) -> list[str]:
        recipes = self._recipes
        corpus, test = (Path(name).name for name in (recipes.corpus, recipes.test))
        scored_on = (self._split == "test" and test) or corpus
        notes = [
            f"Trained on {len(self._corpus.train):,} pairs{corpus and ' of '}{corpus} with "
            f"configs/{self._scale.file}.py, and scored on the first {len(self._sources):,} "
            f"{self._split} sources{scored_on and ' of '}{scored_on}."
        ]
        if recipes.scale != "paper":
            notes[0] += " This is not the paper's scale."
        published = [kept.row for kept in found if not kept.config]
        notes += [f"{row} is a file of published outputs, not trained here." for row in published]
        return notes + _changes(found)


def _changes(found: Sequence[Saved]) -> list[str]:
    """A line for each set of changed settings, with the runs that have it."""
    several = len({kept.seed for kept in found if kept.config}) > 1
    runs: dict[str, list[str]] = {}
    for kept in found:
        if changed := ", ".join(f"{key}={value}" for key, value in kept.changes.items()):
            name = f"{kept.row} (seed {kept.seed})" if several else kept.row
            runs.setdefault(changed, []).append(name)
    return [f"With {changed}: {', '.join(names)}." for changed, names in runs.items()]


def _runs_in(folders: Sequence[str | Path]) -> list[RunFolder]:
    """Each folder is a run or a table."""
    paths = [Path(folder).expanduser() for folder in folders]
    runs = [RunFolder(run) for path in paths for run in (path, *sorted(path.glob("runs/*/*")))]
    return [run for run in runs if run.begun]
