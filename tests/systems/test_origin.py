"""Which model a name leads to, and what passes from one model to the next."""

import shutil

from nadia_jax import config, experiment
from nadia_jax.runtime import export_folder
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia import origin
from tests.helpers import smoke_config


def test_the_finetune_config_goes_on_from_a_model_without_plans(tmp_path):
    first = smoke_config("seq2seq", data={"train_limit": 16}, likelihood={"epochs": 1})
    experiment.train(first, tmp_path / "first")
    settings = config.named("finetune:seq2seq")
    settings.model.update(start_from=str(tmp_path / "first"), max_source_length=48)
    settings.model.max_target_length = 48
    settings, _ = origin.inherited(config.validate(settings), RunFolder(tmp_path / "next"))
    assert (config.labelled(settings).system, settings.decoding) == ("seq2seq", first.decoding)


def test_a_users_own_folder_called_ready_is_still_theirs(smoke_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ready").mkdir()
    assert export_folder.locate("ready") == export_folder.READY_FOLDER
    shutil.copytree(smoke_run, "ready", dirs_exist_ok=True)
    assert export_folder.locate("ready").resolve() == tmp_path / "ready"


def test_an_export_names_no_file_of_rated_outputs():
    settings = smoke_config(candidates=dict.fromkeys(("rated", "rated_again"), "private/r.tsv"))
    assert "private" not in str(export_folder.shareable(settings, compact=True))
