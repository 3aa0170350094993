"""Our training steps, mapped as the training loop maps them."""

import itertools

import jax

from nadia_jax.runtime import parallel
from nadia_jax.training.stage import Stage
from speed.timing import Round


def stepping(stage: Stage, steps: int) -> Round:
    state, step = parallel.replicate(stage.init()), parallel.map_step(stage.step)

    def run() -> None:
        nonlocal state
        for number, batch in enumerate(itertools.islice(stage.batches(0), steps)):
            state, _ = step(state, batch, jax.random.key(number))
        jax.block_until_ready(state)

    return run
