"""The copy penalty that is trained into a model's weights."""

import jax
import numpy as np
import pytest
from scipy import special

from nadia_jax import experiment, losses
from nadia_jax.seq2seq import Batch, LogProbs
from nadia_jax.systems.nadia.rewording import Rewording
from tests.helpers import read_log, smoke_config, tokens


def test_the_loss_is_least_where_the_model_does_what_a_penalised_search_would():
    # After the source's first two words, half of the targets copy its third, and the rest do not.
    lasts = [3, 3, 3, 4, 4, 0]
    targets = tokens([(1, 2, last) for last in lasts], 1, len(lasts))
    batch = Batch(tokens([(1, 2, 3)]), targets, np.zeros((1, len(lasts))))
    rewording = Rewording(0.7, np.ones(5, bool))

    def loss(logits):
        chosen = jax.nn.log_softmax(logits)[targets.ids]
        weighed = rewording.weighed(LogProbs(chosen, chosen), batch)
        return losses.cross_entropy(weighed, targets.mask & (np.arange(3) == 2)).value()

    plain = np.log(np.bincount(lasts) + 1e-12)
    penalised = special.log_softmax(plain - 2 * 0.7 * (np.arange(5) == 3))
    np.testing.assert_allclose(jax.grad(loss)(penalised), 0, atol=1e-6)
    assert np.abs(jax.grad(loss)(plain)).max() > 0.1


def test_a_run_takes_its_plain_steps_and_then_weighs_copied_words_less(tmp_path):
    settings = smoke_config(
        model={"copy_penalty": 1.0, "plain_steps": 4},
        likelihood={"epochs": 1, "log_every": 2},
        calibration={"stop_on_collapse": False},
        candidates={"sources": 8},
    )
    experiment.train(settings, tmp_path)
    rows = [row for row in read_log(tmp_path, "likelihood") if "loss" in row]
    assert {4, 6} <= {row["step"] for row in rows}
    for row in rows:
        assert row["loss"] == pytest.approx(row["rewording"])
        assert (row["rewording"] < 0.99 * row["cross_entropy"]) == (row["step"] > 4)
    assert read_log(tmp_path, "calibration")
