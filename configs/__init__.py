"""Configs, each a change to `nadia_jax.config.base`."""
