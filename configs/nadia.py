"""NADIA from facebook/bart-base: likelihood, candidates, then calibration.

    python launch/train.py --config=configs/nadia.py[:VARIANT] --workdir=runs/qqp \
        --config.data.train=qqp_pos --config.data.train_limit=8000

That takes about two hours on 2 cores; `nadia_small.py` is quicker. docs/methods.md has the
variants, and `nadia_jax/config/` the defaults.
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    return config.for_system(variant, config.NADIA)
