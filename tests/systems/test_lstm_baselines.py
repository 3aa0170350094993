"""`vae_svg_eq`, `gan`, `dp_gan` and `irl`, from a config to an export."""

import functools
import re
import shutil

import numpy as np
import pytest

import nadia_jax
from configs import multi_generator, multi_generator_small
from nadia_jax import config, experiment, inference
from nadia_jax.errors import InputError
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.system import system_class
from tests.helpers import read_log, smoke_config
from tests.systems.test_multi_generator import SENTENCE, TOY

ADVERSARIAL = ("gan", "dp_gan", "irl")
VARIANTS = ("vae_svg_eq", *ADVERSARIAL)


def slow_but_for(*quick):
    """The rest go through the same code, and each costs a compilation."""
    return [v if v in quick else pytest.param(v, marks=pytest.mark.slow) for v in VARIANTS]


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    @functools.cache
    def run(variant):
        folder = tmp_path_factory.mktemp(variant) / "run"
        experiment.train(smoke_config(variant), folder)
        return folder

    return run


def best(run, variant, stage, part):
    system = system_class(variant)(smoke_config(variant), RunFolder(run))
    return {name: np.array(weight) for name, weight in system.best(stage, part).items()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_learns_to_write_three_paraphrases(variant, run_of):
    rows = inference.write_held_out(run_of(variant), "", "test", None, 3)
    _, outputs, _ = inference.by_source(rows, 3)
    assert np.mean([bool(re.fullmatch(TOY, row.output)) for row in rows]) > 0.8
    assert np.mean([len(set(three)) for three in outputs]) > 1.3


@pytest.mark.parametrize("variant", ADVERSARIAL)
def test_the_critic_trains_alone_and_then_with_the_generator(variant, run_of):
    run = run_of(variant)
    first = read_log(run, "critic")
    assert first[-1]["validation_critic"] < first[0]["critic"]

    def moved(part, *stages):
        before, after = (best(run, variant, stage, part) for stage in stages)
        return any((before[name] != after[name]).any() for name in before)

    assert not moved("generators", "likelihood", "critic")
    assert moved("generators", "critic", "adversarial")
    assert moved("critic", "critic", "adversarial")


def test_two_rows_share_the_first_stage_of_seq2seq_and_then_part(run_of):
    def differ(stage):
        one, other = (best(run_of(v), v, stage, "generators") for v in ("dp_gan", "irl"))
        return any((one[name] != other[name]).any() for name in one)

    assert not differ("likelihood")
    assert differ("adversarial")
    for file in (multi_generator, multi_generator_small):
        rows = [config.validate(file.get_config(v)) for v in ("seq2seq_beam", *VARIANTS)]
        assert len({(row.lstm, row.likelihood) for row in rows}) == 1


def test_the_gans_likelihood_stage_leaves_the_weights_of_its_noise_as_they_began(run_of):
    settings = smoke_config("gan")
    system = system_class("gan")(settings, RunFolder(run_of("gan")))
    name, words = "generators/decoders/input/kernel", settings.lstm.embedding
    before = system.starting("likelihood", system.network("generators"))()[name]
    moved = (best(run_of("gan"), "gan", "likelihood", "generators")[name] != before).any(
        axis=(0, 2)
    )
    assert moved.tolist() == [True] * words + [False] * settings.lstm.code


@pytest.mark.parametrize("variant", slow_but_for("vae_svg_eq"))
def test_a_resumed_last_stage_equals_an_unbroken_one(variant, run_of, tmp_path, caplog):
    caplog.set_level("INFO")
    run, stage = run_of(variant), list(system_class(variant).STAGES)[-1]
    again = shutil.copytree(run, tmp_path / "run")
    (again / stage / "result.json").unlink()
    shutil.rmtree(again / stage / "checkpoints" / str(read_log(run)[-1]["step"]))
    experiment.train(smoke_config(variant), again)
    assert f"{stage}: resuming after step" in caplog.text
    assert read_log(again) == read_log(run)


@pytest.mark.parametrize("variant", slow_but_for("gan"))
def test_an_export_paraphrases_as_its_run_does(variant, run_of, tmp_path):
    inference.export(run_of(variant), tmp_path / "export")
    ours, exported = (
        nadia_jax.load(path).paraphrase([SENTENCE], n=2, method="sample")
        for path in (run_of(variant), tmp_path / "export")
    )
    assert ours == exported
    assert len(ours[0].paraphrases) == 2


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_stage_runs_in_bfloat16_and_in_two_passes(variant, tmp_path):
    changes = {"precision": "bfloat16", "accumulation": 2}
    stages = dict.fromkeys(system_class(variant).STAGES, changes)
    experiment.train(smoke_config(variant, **stages), tmp_path)
    rows = inference.write_held_out(tmp_path, "", "test", None, 3)
    assert np.mean([bool(re.fullmatch(TOY, row.output)) for row in rows]) > 0.7


@pytest.mark.parametrize(
    ("variant", "changes", "message"),
    [
        ("gan", {"critic": {"batch_size": 1}}, r"mismatched.*config\.critic\.batch_size to 2"),
        ("dpage", {"lstm": {"attention": False}}, r"config\.lstm\.attention"),
        ("irl", {"adversarial": {"samples": 1}}, r"config\.adversarial\.samples"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(variant, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        experiment.train(smoke_config(variant, **changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()
