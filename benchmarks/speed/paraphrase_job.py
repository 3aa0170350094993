"""The whole of `paraphrase`, checks included: its first answer, one sentence, and a file."""

import contextlib
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tabulate import tabulate

from nadia_jax import inference
from nadia_jax.data import packaged_corpus, splits
from nadia_jax.errors import InputError
from nadia_jax.generation import options
from nadia_jax.io import hub
from nadia_jax.parsing.choice import make_parser
from nadia_jax.runtime import export_folder
from nadia_jax.systems.nadia import export
from nadia_jax.systems.nadia.generator import encode_sources
from nadia_jax.systems.nadia.model_spec import ModelSpec
from speed.timing import OURS

N = 3
_PLAIN_MIN_MEANING = 0.9
_TITLES = {
    "first": "first answer, s",
    "sentence": "one sentence, s",
    "file": "a file, s a sentence",
}


class System(NamedTuple):
    kind: str  # A function of `paraphrase_worker`.
    settings: dict[str, Any]
    checkout: Path = Path(inference.__file__).parent.parent


class Answer(NamedTuple):
    seconds: float
    cpu_seconds: float
    outputs: list[list[str]]
    peak_bytes: int


def sentences(count: int, max_words: int | None = None) -> list[str]:
    """Sources of the packaged corpus, which are model-written. Held-out ones are taken first."""
    entries = splits.shuffled(list(packaged_corpus.entries()), 0)
    entries = sorted(entries, key=lambda entry: entry.split == "train")
    found = list(dict.fromkeys(entry.source for entry in entries))
    if max_words:
        found = [source for source in found if len(source.split()) <= max_words]
    if count > len(found):
        raise InputError(f"The corpus has {len(found)} sentences, and not {count}. Ask for fewer.")
    return found[:count]


def run(
    model: str, release: Sequence[str], count: int, rounds: int, scratch: Path
) -> dict[str, dict[str, float]]:
    """Prints the table. `release` is empty, or an older checkout and a run that it trained.

    No system sees a sentence twice, so none gains from what it remembers.
    """
    if len(release) not in (0, 2):
        raise InputError("--release takes an older checkout and a run of it, as CHECKOUT,RUN.")
    first, *texts = splits.shuffled(sentences(1 + 2 * count), 0)
    systems = {
        OURS: System("nadia", {"model": model, "n": N, "as_command": True}),
        "transformers": _peer(model, [first, *texts], scratch),
    }
    if release:
        settings = {"model": release[1], "n": N, "as_command": False}
        systems["release"] = System("nadia", settings, Path(release[0]).resolve())

    answers: dict[str, dict[str, list[Answer]]] = {s: {p: [] for p in _TITLES} for s in systems}
    for _ in range(rounds):  # Their median leaves out the first, which fills the caches.
        for name, system in systems.items():
            with _Worker(system) as worker:
                answers[name]["first"].append(worker.ask([first]))
    with contextlib.ExitStack() as stack:
        workers = {name: stack.enter_context(_Worker(system)) for name, system in systems.items()}
        for worker in workers.values():
            worker.ask([first])
        for part, request in _requests(texts[:count], texts[count:]):
            for name, worker in workers.items():
                answers[name][part].append(worker.ask(request))
    figures = {name: _figures(found) for name, found in answers.items()}
    print(f"\n{_to_text(figures)}", flush=True)
    return figures


def _requests(alone: list[str], file: list[str]) -> Iterator[tuple[str, list[str]]]:
    yield from (("sentence", [text]) for text in alone)
    yield "file", file


class _Worker(contextlib.AbstractContextManager["_Worker"]):
    """Its first answer is timed from the start of its process."""

    def __init__(self, system: System) -> None:
        self._started: float | None = time.perf_counter()
        self._cpu_seconds = 0.0
        # An installed package has its bytecode. Without it, most of a start is compiling Python.
        usual = {"HF_HUB_OFFLINE": "1", "PYTHONDONTWRITEBYTECODE": ""}
        self._process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("paraphrase_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | usual | {"PYTHONPATH": str(system.checkout)},
            text=True,
        )
        self._send([system.kind, system.settings])

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def ask(self, texts: list[str]) -> Answer:
        began, self._started = self._started or time.perf_counter(), None
        self._send(texts)
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise InputError("A system failed, as it says above. Run `nadia download` first.")
        outputs, total, peak = json.loads(line)
        used, self._cpu_seconds = total - self._cpu_seconds, total
        return Answer(time.perf_counter() - began, used, outputs, peak)

    def _send(self, message: Any) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)


def _peer(model: str, texts: list[str], scratch: Path) -> System:
    """It reads the same weights from a whole export."""
    folder, whole = export_folder.locate(model), scratch / "paraphraser"
    if not export_folder.is_export(folder):
        inference.export(folder, folder := scratch / "run")
    config = export_folder.ExportFolder(folder).config()
    if not (folder / export.OURS / "model.json").exists():
        raise InputError(f"{model} is no BART or T5, so transformers cannot run it.")
    spec = ModelSpec.load(folder / export.OURS, config.model)
    export.write(whole, spec, export.read_weights(folder, spec), config.decoding)
    floor = config.score.min_similarity
    wanted = options.for_paraphrasing(
        config,
        N,
        seed=0,
        diversity=options.DEFAULT_DIVERSITY,
        min_similarity=floor,
        check=True,
        plan=None,
        decoding={},
    )
    sources = encode_sources(spec.codec, make_parser(config.syntax), texts)
    settings = {
        "export": str(whole),
        "sources": dict(zip(texts, sources, strict=True)),
        "separator": spec.codec.separator if config.model.plan_depth else None,
        "rounds": [
            [dataclasses.asdict(search.decoding) | {"n": search.n} for search in searches]
            for searches in wanted.rounds
        ],
        "n": N,
        "similarity": (str(hub.model_folder(config.score.sts_model)), floor),
        # The peer has the checker without its adapter, and so the threshold that suits that.
        "checker": (str(hub.model_folder(config.checks.model)), _PLAIN_MIN_MEANING),
    }
    return System("pytorch", settings)


def _figures(answers: dict[str, list[Answer]]) -> dict[str, float]:
    figures = {}
    for part, found in answers.items():
        figures[part] = statistics.median(a.seconds / len(a.outputs) for a in found)
        figures[f"{part}_cpu"] = statistics.median(a.cpu_seconds / len(a.outputs) for a in found)
    warm = [*answers["sentence"], *answers["file"]]
    figures["outputs"] = statistics.fmean(len(given) for a in warm for given in a.outputs)
    return figures | {"gigabytes": warm[-1].peak_bytes / 1e9}


def _to_text(figures: dict[str, dict[str, float]]) -> str:
    def cell(name: str, part: str) -> str:
        speed_up = figures[name][part] / figures[OURS][part]
        return f"{figures[name][part]:.2f}" + ("" if name == OURS else f" ({speed_up:.1f}x ours)")

    rows = [
        [
            name,
            *(cell(name, part) for part in _TITLES),
            f"{f['outputs']:.1f}",
            f"{f['gigabytes']:.1f}",
        ]
        for name, f in figures.items()
    ]
    header = ["paraphrase", *_TITLES.values(), f"outputs of {N}", "GB"]
    return tabulate(rows, header, "github", disable_numparse=True)
