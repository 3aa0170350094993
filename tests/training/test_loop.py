"""The loop's decisions, on a stage of one weight that counts its steps."""

import threading

import jax.numpy as jnp
import numpy as np
import pytest
from jax import ShapeDtypeStruct, device_count

from nadia_jax import config
from nadia_jax.errors import InputError, TrainingError
from nadia_jax.runtime import checkpoints
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.training import loop
from nadia_jax.training.stage import TrainState, Validation
from tests.helpers import read_log

pytestmark = pytest.mark.devices


class Counter:
    name, steps, milestones = "count", 10, frozenset()
    settings = config.Training(log_every=1, checkpoint_every=2, validate_every=2)

    def __init__(self, peak=4, collapse_at=None, nan_at=-1):
        self._peak, self._collapse_at, self._nan_at = peak, collapse_at, nan_at

    def shapes(self):
        return TrainState(*[{"n": ShapeDtypeStruct((1,), jnp.float32)}] * 2)

    def init(self):
        return TrainState({"n": jnp.zeros(1)}, {"n": jnp.zeros(1)})

    def step(self, state, batch, key):
        n = state.weights["n"] + 1
        loss = jnp.where(n[0] == self._nan_at, jnp.nan, n[0])
        return state._replace(weights={"n": n}), {"loss": loss}

    def batches(self, start):
        return (np.zeros(device_count()) for _ in range(start, self.steps))

    def validate(self, weights):
        n = float(weights["n"][0])
        return Validation({"n": n}, -abs(n - self._peak), "collapsed" * (n == self._collapse_at))


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path)


def kept(run):
    return checkpoints.steps(run.checkpoints("count"))


def test_the_best_and_the_latest_are_kept(run):
    loop.train(Counter(), run, 0)
    assert (run.best_step("count"), kept(run)) == (4, [4, 10])
    assert [(row["step"], row["loss"]) for row in read_log(run.path)] == [
        (n, n) for n in range(1, 11)
    ]


def test_collapse_ends_the_stage_and_is_never_the_best(run, caplog):
    loop.train(Counter(peak=6, collapse_at=6), run, 0)
    assert (run.best_step("count"), kept(run)) == (4, [4, 6])
    assert "ended early: collapsed" in caplog.text


def test_a_non_finite_loss_saves_nothing_more(run):
    with pytest.raises(TrainingError, match="non-finite loss by step 6"):
        loop.train(Counter(nan_at=6), run, 0)
    assert (kept(run), run.finished("count")) == ([4], False)

    with (run.path / "metrics.jsonl").open("a") as log:
        log.write('{"stage": "cou')
    loop.train(Counter(), run, 0)
    assert [row["loss"] for row in read_log(run.path)] == list(range(1, 11))


def test_a_damaged_checkpoint_is_named(run):
    loop.train(Counter(), run, 0)
    for path in (run.checkpoints("count") / "10" / "weights").rglob("*"):
        if path.is_file():
            path.write_bytes(b"")
    with pytest.raises(InputError, match="10 cannot be read"):
        loop.train(Counter(), run, 0)


def test_saves_leave_no_threads_behind(run):
    def save(step):
        writer.save(step, (), weights={"n": jnp.zeros(1)})
        writer.wait()
        return threading.active_count()

    with checkpoints.writing(run.checkpoints("count"), 1) as writer:
        counts = [save(step) for step in range(12)]
    assert counts[-1] - counts[3] < 4
