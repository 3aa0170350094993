"""`nadia.py` for GPUs or TPUs: bfloat16, batches that grow with the devices, and every source.

    python launch/train.py --config=configs/nadia_accelerator.py[:VARIANT] --workdir=runs/qqp \
        --config.data.train=qqp_pos

Its sizes and rates are untuned, and it has run only a few steps on one GPU. See docs/scaling.md.
"""

from ml_collections import ConfigDict

from nadia_jax import config

_EACH_STAGE = {
    "precision": "bfloat16",
    "log_every": 50,
    "checkpoint_every": 50,
    "checkpoint_seconds": 300.0,
    "validate_every": 50,
    "validate_seconds": 60.0,
    "validation_size": 1024,
}


def get_config(variant: str = "nadia") -> ConfigDict:
    c = config.for_system(variant, config.NADIA)
    c.mapping = "shard_map"
    c.likelihood.update(_EACH_STAGE, batch_per_device=64, epochs=5)
    c.candidates.update(sources=0, shard_size=2048)
    c.calibration.update(_EACH_STAGE, batch_per_device=16)
    c.decoding.batch_size = 64
    return c
