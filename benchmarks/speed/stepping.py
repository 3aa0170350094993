"""Our training steps, mapped as the training loop maps them."""

import itertools

import jax

from nadia_jax.runtime import parallel
from nadia_jax.training.stage import Stage
from nadia_jax.training.stepping import mapped_step
from speed.timing import Round


def stepping(stage: Stage, steps: int) -> Round:
    state, step = parallel.replicate(stage.init()), mapped_step(stage, 0)
    # Planning an epoch takes longer than a few steps on a card, and the peers' rows are given too.
    batches = list(itertools.islice(stage.batches(0), steps))

    def run() -> None:
        nonlocal state
        for number, batch in enumerate(parallel.prefetched(iter(batches))):
            state, _ = step(state, batch, number)
        jax.block_until_ready(state)

    return run
