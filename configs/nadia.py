"""NADIA from facebook/bart-base."""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    return config.base()
