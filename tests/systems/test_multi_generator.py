import json
import re
import shutil

import jax
import numpy as np
import pytest

import nadia_jax
from nadia_jax import experiment, inference
from nadia_jax.errors import InputError
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.lstm.multi_generator import MultiGenerator
from nadia_jax.systems.lstm.paraphrase_discriminator import auc
from nadia_jax.systems.system import system_class
from tests.helpers import random_weights, read_log, smoke_config, tokens

SETTINGS = smoke_config("multi_generator", self_critical={"keep_checkpoints": 4})
SENTENCE = "The dog sleeps in the barn."
TOY = r"the \w+ \w+s in the \w+ \.|in the \w+ , the \w+ \w+s \."


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multi") / "run"
    experiment.train(SETTINGS, folder)
    return folder


def test_every_stage_learns_its_task(run):
    likelihood, meaning, _, last = (read_log(run, stage) for stage in MultiGenerator.STAGES)
    assert likelihood[-1]["validation_cross_entropy"] < 0.5
    assert meaning[-1]["validation_accuracy"] > meaning[-1]["validation_majority"] + 0.2
    assert last[1]["distinctness"] < 0.4
    assert np.mean([row["distinctness"] for row in last[-10:]]) > 0.5
    assert last[-1]["validation_self_bleu4"] < last[0]["validation_self_bleu4"] - 5


@pytest.mark.slow
def test_every_stage_runs_in_bfloat16(tmp_path):
    """Whether toy generators part ways depends on the seed, so that is not asked here."""
    halved = {stage: {"precision": "bfloat16"} for stage in MultiGenerator.STAGES}
    experiment.train(smoke_config("multi_generator", **halved), tmp_path)
    likelihood, meaning, _, last = (read_log(tmp_path, stage) for stage in MultiGenerator.STAGES)
    assert likelihood[-1]["validation_cross_entropy"] < 0.5
    assert meaning[-1]["validation_accuracy"] > meaning[-1]["validation_majority"] + 0.2
    assert last[-1]["usable"] > 0.9


def test_the_last_stage_leaves_the_paraphrase_discriminator_alone(run):
    system, part = MultiGenerator(SETTINGS, RunFolder(run)), "paraphrase_discriminator"
    assert RunFolder(run).best_step("self_critical") > 0
    np.testing.assert_equal(
        *(
            {k: np.array(v) for k, v in system.best(stage, part).items()}
            for stage in (part, "self_critical")
        )
    )


def test_a_resumed_last_stage_equals_an_unbroken_one(run, tmp_path, caplog):
    caplog.set_level("INFO")
    again = shutil.copytree(run, tmp_path / "run")
    (again / "self_critical/result.json").unlink()
    for step in (again / "self_critical/checkpoints").iterdir():
        if int(step.name) > 115:
            shutil.rmtree(step)
    experiment.train(SETTINGS, again)
    assert "self_critical: resuming after step 115" in caplog.text
    assert read_log(again) == read_log(run)


def test_an_export_paraphrases_as_its_run_does(run, tmp_path):
    inference.export(run, tmp_path / "export")
    assert "transformers cannot load it" in (tmp_path / "export/README.md").read_text()
    assert json.loads((tmp_path / "export/nadia.json").read_text())["stage"] == "self_critical"
    ours, exported = (
        nadia_jax.load(path).paraphrase([SENTENCE, "word " * 40], n=2, method="sample")
        for path in (run, tmp_path / "export")
    )
    assert ours == exported
    first, too_long = ours
    assert len({p.text for p in first.paraphrases} - {SENTENCE}) == 2
    assert all(p.text[0].isupper() and "barn" in p.text for p in first.paraphrases)
    assert not too_long.paraphrases
    assert "long" in too_long.note

    (tmp_path / "export/weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        nadia_jax.load(tmp_path / "export")


def test_a_plan_is_refused(run):
    with pytest.raises(InputError, match="no plans"):
        nadia_jax.load(run).paraphrase([SENTENCE], plan="(ROOT (S))")


def test_each_generator_has_a_beam_of_its_own(run):
    (result,) = nadia_jax.load(run).paraphrase([SENTENCE], n=2, method="beam")
    assert len(result.paraphrases) == 2
    assert all("barn" in p.text for p in result.paraphrases)


@pytest.mark.parametrize("rare_words", [True, False])
def test_the_paraphrase_discriminator_sees_one_rare_word_swapped_for_another(run, rare_words):
    settings = smoke_config("multi_generator", paraphrase_discriminator={"rare_words": rare_words})
    system = system_class("multi_generator")(settings, RunFolder(run))
    network, source = (
        system.network("paraphrase_discriminator"),
        system.vocabulary.source("yak gnu"),
    )
    outputs = [system.vocabulary.target(word, source.unknown) for word in ("yak", "gnu", "emu")]
    judge = network(random_weights(network)).paraphrase_discriminator
    found = jax.jit(judge.probability)(tokens([source.ids]), tokens(outputs, 1, 3))
    assert len(set(np.round(found[0].tolist(), 6))) == (3 if rare_words else 1)


def test_the_outputs_scored_follow_the_number_of_generators(run):
    assert smoke_config("dpage", lstm={"outputs": 5}).outputs == 5
    assert smoke_config("pointer_beam", decoding={"method": "greedy"}).outputs == 1
    with pytest.raises(InputError, match="gives 3 for a source and not 4"):
        inference.write_held_out(run, "", "test", None, 4)


def test_without_negatives_it_stops_at_once(tmp_path):
    settings = smoke_config("multi_generator", data={"labelled": ""})
    with pytest.raises(InputError, match=r"config\.data\.labelled.*mined=1"):
        experiment.train(settings, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("variant", ["seq2seq_beam", "pointer_beam", "dpage"])
def test_a_baseline_writes_three_different_paraphrases(variant, tmp_path):
    settings = smoke_config(variant)
    experiment.train(settings, tmp_path)
    weights = system_class(variant)(settings, RunFolder(tmp_path)).network("generators").shapes
    assert any("gate" in name for name in weights) == (variant != "seq2seq_beam")
    _, outputs, _ = inference.by_source(inference.write_held_out(tmp_path, "", "test", None, 3), 3)
    assert np.mean([len(set(three)) for three in outputs]) > 2
    assert np.mean([bool(re.fullmatch(TOY, output)) for three in outputs for output in three]) > 0.8


def test_auc_counts_pairs_and_halves_ties():
    scores, positive = np.array([0.9, 0.5, 0.5, 0.2, 0.1]), np.array([1, 1, 0, 1, 0], bool)
    assert auc(scores, positive) == pytest.approx((2 + 1.5 + 1) / 6)
