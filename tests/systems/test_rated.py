"""Calibration on rated outputs."""

import shutil

import pytest

from nadia_jax import InputError, experiment
from nadia_jax.data.batches import Example
from nadia_jax.data.pairs import Pair
from nadia_jax.generation.scoring import make_scorer
from nadia_jax.parsing.shallow import ShallowParser
from nadia_jax.systems.nadia import rated
from tests.helpers import read_log, smoke_config, write


def test_sound_outputs_rank_by_score_above_all_the_others():
    settings = smoke_config(score={"rouge1": 0.0, "rouge2": 1.0, "syntax": 0.0})
    outputs = [("a b c d", 1), ("d c b a", 0), ("c d a b", 1), ("x y", 0)]
    encoded = [
        (Pair("a b c d", text, label), Example((9,), ((index,),)))
        for index, (text, label) in enumerate(outputs)
    ]
    encoded.append((Pair("e f", "f e", 0), Example((8,), ((7,),))))
    found = rated.ranked(encoded, make_scorer(settings, ShallowParser()), settings.score)
    assert found == [Example((9,), ((2,), (0,), (1,), (3,)), (0, 1, 2, 2))]


def test_a_file_needs_both_labels(tmp_path):
    with pytest.raises(InputError, match="label 1 or 0"):
        rated.read(write(tmp_path / "r.tsv", "source\ttarget\tlabel\na b\tb a\t1\n"))


def test_a_run_learns_to_prefer_the_sound_ones_and_draws_no_samples(smoke_run, tmp_path):
    run = shutil.copytree(smoke_run, tmp_path / "run")
    for folder in ("calibration", "candidates"):
        shutil.rmtree(run / folder)
    outputs = "the cat eats .", "in the park the dog runs ."

    def table(name, labels):
        labelled = zip(outputs, labels, strict=True)
        rows = [f"the dog runs in the park .\t{output}\t{label}\n" for output, label in labelled]
        return write(tmp_path / name, "".join(["source\ttarget\tlabel\n", *rows]))

    # The second table has the opposite labels, so its round must undo the first.
    tables = {"rated": table("a.tsv", (0, 1)), "rated_again": table("b.tsv", (1, 0))}
    calibration = {"epochs": 20, "learning_rate": 0.01, "rounds": 2}
    experiment.train(smoke_config(candidates=tables, calibration=calibration), run)
    first, *_, last = (row for row in read_log(run, "calibration") if "loss" in row)
    assert (first["rank_agreement"], last["rank_agreement"]) == (0, 1)
    first, *_, last = (row for row in read_log(run, "calibration_2") if "loss" in row)
    assert last["rank_agreement"] == 1
    assert last["cross_entropy"] < first["cross_entropy"]
    assert not (run / "candidates").exists()
