"""`multi_generator.py` for GPUs or TPUs: bfloat16, and the paper's batch on each device.

    python launch/train.py --config=configs/multi_generator_accelerator.py[:VARIANT] \
        --workdir=runs/multi --config.data.train=qqp_pos --config.data.labelled=quora_labelled.tsv

It keeps the paper's rates, and has not been run to its end on an accelerator. See docs/scaling.md.
"""

from ml_collections import ConfigDict

from nadia_jax import config

_EACH_STAGE = {
    "precision": "bfloat16",
    "log_every": 100,
    "checkpoint_every": 100,
    "checkpoint_seconds": 300.0,
    "validate_every": 100,
    "validate_seconds": 60.0,
}


def get_config(variant: str = "multi_generator") -> ConfigDict:
    c = config.for_system(variant, config.MULTI_GENERATOR)
    c.mapping = "shard_map"
    critics = c.paraphrase_discriminator, c.generator_discriminator, c.critic
    for stage in (c.likelihood, *critics, c.self_critical, c.adversarial):
        stage.update(_EACH_STAGE, batch_per_device=stage.batch_size)
    c.decoding.batch_size = 256
    return c
