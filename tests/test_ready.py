"""The packaged model, on its real base."""

import re

import pytest

import nadia_jax
from nadia_jax import config
from nadia_jax.runtime import export_folder
from tests.helpers import ROOT, noting_programs

FOLDER = export_folder.READY_FOLDER


@pytest.fixture(scope="module")
def model():
    loaded = nadia_jax.load()
    loaded.warm_up()
    return loaded


def test_it_is_small_and_was_made_by_the_committed_config():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 20e6
    committed = export_folder.shareable(config.validate(config.named("ready")), compact=True)
    stored = export_folder.ExportFolder(FOLDER).config()
    assert stored == export_folder.with_parser(committed, "span")


@pytest.mark.real
def test_the_readmes_example_is_its_true_output(model):
    shown = re.search(r"^```text\n(.*?)\n```", (ROOT / "README.md").read_text(), re.M | re.S)[1]
    sources = [line for line in shown.splitlines() if not line.startswith(" ")]
    # Other CPUs round int8 products differently, which changes an output now and then.
    given = [p.text for result in model.paraphrase(sources) for p in result.paraphrases]
    assert sum(text in shown for text in given) > len(given) / 2


@pytest.mark.real
def test_slots_keep_their_roles_and_the_input_its_case(model):
    requests = [
        f"{opening} [$200](amount) from my [savings](from) account to my [checking](to) account"
        for opening in ("transfer", "move", "can you send", "i need to move")
    ]
    paraphrases = [p for r in model.paraphrase(requests, slots=True) for p in r.paraphrases]
    assert len(paraphrases) >= 3
    for paraphrase in paraphrases:
        marked = paraphrase.marked()
        assert marked == marked.lower()
        assert re.search(r"(from|out of) (\w+ )?\[savings\]\(from\)", marked)
        assert re.search(r"(to|\bin) (\w+ )?\[checking\]\(to\)", marked)


@pytest.mark.real
def test_nothing_compiles_once_it_is_warm(model):
    sentences = ["Is it raining?", "The parcel that you sent on Monday has not reached us yet."]
    with noting_programs(programs := []):
        results = model.paraphrase(sentences, 2, diversity=0.5, min_similarity=0.6, seed=3)
    assert all(paraphrase.meaning for result in results for paraphrase in result.paraphrases)
    assert any(result.paraphrases for result in results)
    assert not programs


@pytest.mark.real
def test_a_long_sentence_keeps_its_beams_though_they_would_rather_skip_the_plan(model):
    sentence = (
        "We finally got the car back from the garage, and if the weather holds we should be at the "
        "coast before the end of the week, so start packing! 🚗"
    )
    (result,) = model.paraphrase(sentence, 12, beam_size=12, entailment=False)
    assert len(result.paraphrases) >= 3
    assert all(paraphrase.plan for paraphrase in result.paraphrases)
