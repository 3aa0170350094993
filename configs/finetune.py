"""Teaches the ready model a domain from a few hundred pairs, on a CPU.

    python launch/train.py --config=configs/finetune.py[:VARIANT] --workdir=runs/mine \
        --config.data.train=pairs.tsv [--config.model.start_from=RUN|EXPORT|HUB_NAME]

It goes on training the ready model's adapter, with the same lengths and the same score.
"""

from ml_collections import ConfigDict

from nadia_jax import config
from nadia_jax.config import presets

# bfloat16 halves the base model's memory, and one bucket compiles once.
_LAPTOP = {"precision": "bfloat16", "buckets": 1, "log_every": 4, "keep_checkpoints": 1}


def get_config(variant: str = "nadia") -> ConfigDict:
    c = config.named("ready")
    # A model that is trained on must be trained as the system that it is.
    c.update(presets.get(config.variant(variant, *config.NADIA)).defaults, system=variant)
    c.data = config.base().data
    c.data.update(held_out=0.08)
    c.model.update(start_from="ready", plain_steps=0)

    c.likelihood.update(_LAPTOP, batch_size=8, epochs=2, learning_rate=3e-4, warmup=0.1)
    c.likelihood.update(checkpoint_every=16, validate_every=16, validation_size=48)
    # Likelihood alone drifts toward copying, so a little calibration follows it.
    c.candidates.update(sources=48, per_source=4, temperature=1.0, shard_size=16)
    c.candidates.update(rated="", rated_again="")
    c.calibration.update(_LAPTOP, batch_size=2, epochs=1, rounds=1, learning_rate=1e-4)
    # Samples differ in length far more than corrections do, so these scores are divided by it.
    c.calibration.update(length_penalty=1.0, margin=0.03, weight=2.0, similarity_margin=-1.0)
    c.calibration.update(start_step=0, checkpoint_every=12, validate_every=24, validation_size=24)

    c.evaluation.update(metrics="bleu_source,rouge2_source,sts,copy_rate,length")
    return c
