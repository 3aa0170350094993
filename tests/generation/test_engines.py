"""Which engine a call gets, and what a server relies on: threads, a time limit and a warm start."""

import dataclasses
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import nadia_jax
from nadia_jax import InputError, config, inference
from nadia_jax.generation.ct2 import conversion
from nadia_jax.generation.paraphraser import Paraphraser
from nadia_jax.generation.results import Result
from nadia_jax.generation.turns import Turns
from nadia_jax.io import files
from nadia_jax.runtime import memory
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia.system import Nadia
from nadia_jax.text.style import Style
from tests.generation.scripted import Scripted, rotations, scripted

SENTENCE = "the dog runs in the park ."


@pytest.fixture(scope="module")
def served(smoke_run):
    return inference.load(smoke_run, engine="ctranslate2")


def generator_of(folder, stage="likelihood"):
    run = RunFolder(folder)
    return Nadia(run.config(), run).generator(stage)


def test_a_result_names_its_engine_and_the_identity_tells_them_apart(smoke_run, served):
    found, refused = served.paraphrase([SENTENCE, "???"])
    assert (len(found.paraphrases), found.engine, refused.engine) == (3, *["ctranslate2"] * 2)
    assert Result.from_dict(dataclasses.asdict(found)) == found
    unchecked = nadia_jax.load(smoke_run)
    assert (unchecked.engine, unchecked.paraphrase("???")[0].engine) == ("jax", "jax")
    assert unchecked.identity != served.identity


def test_auto_serves_a_checked_model_and_leaves_to_jax_what_only_it_can_do(smoke_run, caplog):
    settings = config.updated(RunFolder(smoke_run).config(), {"checks": {"enabled": True}}, "c")
    model = Paraphraser(generator_of(smoke_run), Style(), settings, "")
    assert model.paraphrase(SENTENCE, entailment=False)[0].engine == "ctranslate2"
    (result,) = model.paraphrase(SENTENCE, 1, entailment=False, method="beam", no_repeat_ngram=1)
    assert result.engine == "jax"
    assert result.paraphrases[0].text.split().count("the") == 1
    assert "cannot follow no_repeat_ngram" in caplog.text


def test_a_forced_engine_refuses_by_name(smoke_run, served):
    with pytest.raises(InputError, match="cannot follow no_repeat_ngram"):
        served.paraphrase([], no_repeat_ngram=2)
    with pytest.raises(InputError, match="no engine 'onnx'"):
        inference.load(smoke_run, engine="onnx")
    with pytest.raises(InputError, match="only a BART or a T5"):
        Paraphraser(Scripted(rotations, None), Style(), config.Config(), "", "ctranslate2")


def test_a_model_is_converted_once_under_its_weights(smoke_run, tmp_path, monkeypatch):
    monkeypatch.setenv("NADIA_CACHE", str(tmp_path))
    generator_of(smoke_run).converted()
    with monkeypatch.context() as patch:
        patch.delattr(conversion, "write")
        generator_of(smoke_run).converted()
    (model,) = files.cache_folder("ctranslate2").glob("*/model.bin")
    generator_of(smoke_run, "calibration").converted()
    assert len(list(files.cache_folder("ctranslate2").glob("*/model.bin"))) == 2

    damaged = bytearray(model.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    model.write_bytes(damaged)
    with pytest.raises(InputError, match=r"is damaged.*Delete that folder"):
        generator_of(smoke_run).converted()
    shutil.rmtree(model.parent)
    assert generator_of(smoke_run).converted()


def test_a_cache_that_cannot_be_written_is_named(smoke_run, tmp_path, monkeypatch):
    (tmp_path / "ctranslate2").touch()
    monkeypatch.setenv("NADIA_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="Set NADIA_CACHE"):
        generator_of(smoke_run).converted()


def test_threads_get_what_they_would_alone(served):
    def call(seed):
        return served.paraphrase("the pig " * seed + SENTENCE, seed=seed, diversity=seed / 8)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(call, range(8))) == list(map(call, range(8)))


def test_one_sentence_waits_its_turn_within_its_time_limit_and_a_list_does_not(served, monkeypatch):
    monkeypatch.setattr(served._engines, "_turns", Turns(0))  # Every turn is taken.
    (alone,) = served.paraphrase(SENTENCE, timeout=0.05)
    assert (alone.paraphrases, alone.note.split(".")[0]) == ([], "The call ran out of time")
    both = served.paraphrase([SENTENCE, "the cat naps in the barn ."], timeout=60)
    assert [len(result.paraphrases) for result in both] == [3, 3]


def test_memory_is_given_back_after_each_search_and_the_call_all_in_one_turn(served, monkeypatch):
    held = []
    monkeypatch.setattr(memory, "trim", lambda: held.append(list(served._engines._turns._queue)))
    served.paraphrase(SENTENCE, method="greedy")
    ((after_search,), (after_call,)) = held
    assert after_search is after_call


def test_no_search_starts_after_the_time_limit(monkeypatch):
    model, calls = scripted()
    monkeypatch.setattr(time, "monotonic", lambda: len(calls))  # Each search takes a second.
    first, second = model.paraphrase([SENTENCE, "the cat naps in the barn ."], timeout=0.5)
    assert (len(calls), len(first.paraphrases), first.note) == (1, 3, None)
    assert (second.paraphrases, second.note.split(".")[0]) == ([], "The call ran out of time")
    with pytest.raises(InputError, match="timeout must be"):
        model.paraphrase(SENTENCE, timeout=0)
