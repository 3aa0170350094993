"""What serving through CTranslate2 costs in quality, how it bears load, and where its time goes.

python benchmarks/serving.py --check=quality [--model=ready] [--count=300] [--diversity=0.25]
python benchmarks/serving.py --check=load [--model=ready] [--count=500] [--threads=4]
python benchmarks/serving.py --check=profile [--model=ready] [--count=20]

Each takes --max_words, which leaves out the longer sentences.
"""

import contextlib
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import numpy as np
import psutil
from absl import flags
from speed.paraphrase_job import sentences
from speed.paraphrase_worker import peak_bytes

import nadia_jax
from nadia_jax import cli
from nadia_jax.data import splits
from nadia_jax.generation.ct2.searcher import Searcher
from nadia_jax.generation.options import DEFAULT_DIVERSITY
from nadia_jax.generation.pipeline import Pipeline
from nadia_jax.metrics.judge import Judge
from nadia_jax.metrics.overlap import Bleu

CHECK = flags.DEFINE_enum(
    "check", None, ["quality", "load", "profile"], "What to measure.", required=True
)
MODEL = flags.DEFINE_string("model", "ready", "A run folder or an export.")
COUNT = flags.DEFINE_integer("count", 300, "Sentences, or calls.", lower_bound=4)
MAX_WORDS = flags.DEFINE_integer("max_words", None, "Leaves out longer sentences.", lower_bound=1)
METHOD = flags.DEFINE_enum("method", "plans", ["plans", "greedy"], "The search, for quality.")
DIVERSITY = flags.DEFINE_float(
    "diversity", DEFAULT_DIVERSITY, "For quality. 0 has no copy penalty."
)
THREADS = flags.DEFINE_integer("threads", 4, "Callers under load.", lower_bound=1)

_PARTS = {
    "beam search": (Searcher, "_at_once"),
    "scoring the copy": (Searcher, "_barred_runs"),
    "searching for plans": (Searcher, "_write_plans"),
    "writing within plans": (Searcher, "_within"),
    "restoring lost phrases": (Searcher, "_with_phrases"),
    "similarity": (Pipeline, "_measure"),
    "checks": (Pipeline, "_check"),
}


def quality(texts: list[str]) -> dict[str, Any]:
    """Of each engine's first outputs. A sentence with none fails the judge.

    The engines draw different random numbers, so the search is one without them. What differs is
    then the rounding to int8, and how each engine applies the copy penalty.
    """
    firsts, judge, bleu = {}, Judge(), Bleu()
    search: dict[str, Any] = {"n": 1, "method": METHOD.value, "diversity": DIVERSITY.value}
    for engine in ("ctranslate2", "jax"):
        results = nadia_jax.load(MODEL.value, engine=engine).paraphrase(texts, **search)
        firsts[engine] = [r.paraphrases[0].text if r.paraphrases else "" for r in results]
    found: dict[str, Any] = {
        "same first output": statistics.fmean(map(str.__eq__, *firsts.values()))
    }
    for engine, outputs in firsts.items():
        answered = [(output, text) for output, text in zip(outputs, texts, strict=True) if output]
        found[engine] = {
            "answered": len(answered) / len(texts),
            "judged": statistics.fmean(judge(outputs, texts)),
            "bleu_source": bleu.aggregate(bleu.statistics(*zip(*answered, strict=True))),
        }
    return found


def load(texts: list[str]) -> dict[str, Any]:
    """Calls are compared with others within five words of their length."""
    model = nadia_jax.load(MODEL.value)
    model.warm_up()

    process = psutil.Process()

    def call(text: str) -> tuple[float, int]:
        began = time.perf_counter()
        model.paraphrase(text)
        return time.perf_counter() - began, process.memory_info().rss

    with ThreadPoolExecutor(THREADS.value) as threads:
        seconds, held = zip(*threads.map(call, texts), strict=True)
    by_length = defaultdict(list)
    for text, taken in zip(texts, seconds, strict=True):
        by_length[len(text.split()) // 5].append(taken)
    ratios = [taken / statistics.median(like) for like in by_length.values() for taken in like]
    return {
        "median seconds": statistics.median(seconds),
        "slowest over its median": max(ratios),
        "calls over 3 times their median": sum(ratio > 3 for ratio in ratios),
        "GB held, by quarter": [part.mean() / 1e9 for part in np.array_split(held, 4)],
        "peak GB": peak_bytes() / 1e9,
    }


def profile(texts: list[str]) -> dict[str, Any]:
    """The share of each part in warm calls of one sentence, whose parts run one after another."""
    model = nadia_jax.load(MODEL.value, engine="ctranslate2")
    model.warm_up()
    spent: dict[str, list[float]] = {title: [] for title in _PARTS}

    def timed(title: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = method(*arguments, **options)
            spent[title].append(time.perf_counter() - began)
            return result

        return call

    with contextlib.ExitStack() as stack:
        for title, (owner, name) in _PARTS.items():
            stack.enter_context(mock.patch.object(owner, name, timed(title, getattr(owner, name))))
        began = time.perf_counter()
        for text in texts:
            model.paraphrase(text)
        total = time.perf_counter() - began
    return {"mean seconds": total / len(texts)} | {
        title: {"share": sum(seconds) / total, "calls": len(seconds)}
        for title, seconds in spent.items()
    }


def main(_: list[str]) -> None:
    texts = splits.shuffled(sentences(COUNT.value, MAX_WORDS.value), 0)
    check = {"quality": quality, "load": load, "profile": profile}[CHECK.value]
    print(json.dumps(check(texts), indent=2))


if __name__ == "__main__":
    cli.run(main)
