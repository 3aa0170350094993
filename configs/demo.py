"""A brief fine-tuning of the ready model on some of the packaged sample. `make demo` runs it.

python launch/demo.py --config=configs/demo.py --workdir=runs/demo
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    c = config.named(f"finetune:{variant}")
    c.data.update(train="sample:", train_limit=64, validation_pairs=16, test_pairs=16)
    c.likelihood.update(epochs=1)
    c.candidates.update(sources=16)
    # A CPU searches two batches at once, and each source's keys and values take 70 MB or more.
    c.decoding.update(batch_size=4)
    return c
