"""The one place where code written for one device is mapped over all of them."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from nadia_jax.runtime import files
from nadia_jax.seq2seq import PyTree

AXIS = "data"


def map_step(step: Callable[..., Any]) -> Callable[..., Any]:
    """Maps `step(state, batch, key)`. Only the batch has a device axis; the state is donated."""
    return jax.pmap(step, AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)


def map_rows(function: Callable[..., Any]) -> Callable[..., Any]:
    """Maps `function(params, rows)`, whose rows and results have a device axis."""
    return jax.pmap(function, AXIS, in_axes=(None, 0))


def total(tree: PyTree) -> PyTree:
    """The sum over devices, inside a mapped function."""
    return jax.lax.psum(tree, AXIS)


def device_key(key: jax.Array) -> jax.Array:
    """A key that differs on each device, inside a mapped function."""
    return jax.random.fold_in(key, jax.lax.axis_index(AXIS))


def replicated() -> jax.sharding.Sharding:
    """A whole copy on every device, which is where mapped functions leave the state."""
    mesh = jax.sharding.Mesh(np.array(jax.devices()), (AXIS,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())


def replicate(tree: PyTree) -> PyTree:
    return jax.device_put(tree, replicated())


def use_compilation_cache() -> None:
    """Keeps compiled programs between processes, unless the user has chosen a place already."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(files.cache_folder("compiled")))
