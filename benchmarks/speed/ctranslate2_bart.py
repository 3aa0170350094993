"""Decoding by CTranslate2."""

import json
import os
import tempfile
import timeit
from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from nadia_jax import config
from speed.timing import Round

Ids = tuple[int, ...]


def convert(export: Path) -> Path:
    """Once for an export, and in the caller's process, whose memory is not measured."""
    folder = export.with_name("ctranslate2")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=export.parent) as scratch:
            converter = ctranslate2.converters.TransformersConverter(str(export))
            converted = Path(converter.convert(f"{scratch}/model"))
            # It insists on a mark for unknown text, which learnt subwords have no use for.
            marks = json.loads((converted / "config.json").read_bytes())
            marks["unk_token"] = marks["unk_token"] or marks["eos_token"]
            (converted / "config.json").write_text(json.dumps(marks), encoding="utf-8")
            converted.rename(folder)
    return folder


def decoding(
    export: Path, kind: str, sources: Sequence[Ids], options: config.Decoding, n: int
) -> Round:
    """`kind` is the type that it computes in.

    Its threads can share a batch, or take one each. Both ways are tried, and the faster is kept.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

    def with_threads(inter: int | None, intra: int | None) -> Round:
        translator = ctranslate2.Translator(
            str(convert(export)),
            "auto",
            compute_type=kind,
            inter_threads=inter,
            intra_threads=intra,
        )
        return _translating(translator, export, sources, options, n)

    if ctranslate2.get_cuda_device_count():
        return with_threads(1, cores)
    ways = (1, cores), (cores, 1)
    return with_threads(*min(ways, key=lambda way: timeit.timeit(with_threads(*way), number=1)))


def _translating(
    translator: ctranslate2.Translator,
    export: Path,
    sources: Sequence[Ids],
    options: config.Decoding,
    n: int,
) -> Round:
    tokens = json.loads((convert(export) / "shared_vocabulary.json").read_bytes())
    ids = {token: index for index, token in enumerate(tokens)}
    exported = json.loads((export / "generation_config.json").read_bytes())
    barred = [[tokens[index] for index in sequence] for sequence in exported["bad_words_ids"]]
    search: dict[str, float] = {"beam_size": options.beam_size}
    if options.method == "sample":
        search = {"beam_size": 1, "sampling_topk": 0, "sampling_topp": options.top_p}
        search["sampling_temperature"] = options.temperature

    def run() -> list[list[Ids]]:
        results = translator.translate_batch(
            [[tokens[index] for index in source] for source in sources],
            max_batch_size=options.batch_size,
            max_decoding_length=exported["max_new_tokens"],
            num_hypotheses=n,
            return_end_token=True,
            suppress_sequences=barred,
            **search,
        )
        return [[tuple(map(ids.__getitem__, h)) for h in result.hypotheses] for result in results]

    return run
