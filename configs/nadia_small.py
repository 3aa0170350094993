"""`nadia.py`, cut to fit 2 cores. `launch/reproduce.py --scale=small` trains it on 4,000 pairs.

    python launch/train.py --config=configs/nadia_small.py[:VARIANT] --workdir=runs/small \
        --config.data.train=qqp_pos --config.data.train_limit=4000

docs/results.md has its scores, with candidates for 256 sources.
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    c = config.for_system(variant, config.NADIA)
    c.model.update(max_source_length=96, max_target_length=80)
    if c.model.plan_depth:  # Shallow trees halve the tokens, and so the time, of every step.
        c.model.update(plan_depth=2, source_depth=2)
    c.score.update(syntax_depth=2)  # In every row, so that those with and without plans rank alike.

    c.likelihood.update(batch_size=24, buckets=1, validation_size=48, keep_checkpoints=1)
    c.candidates.update(sources=384, shard_size=64)
    c.calibration.update(buckets=1, validate_every=32, validation_size=64, keep_checkpoints=1)
    c.calibration.update(learning_rate=3e-5, frozen="^tokens/")  # Frozen, to stay under 8 GB.
    return c
