import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

from configs import smoke
from nadia_jax import config
from nadia_jax.data.batches import to_tokens
from nadia_jax.models.bart import Bart, BartConfig
from nadia_jax.models.network import Network
from nadia_jax.models.transformer import Sizes

ROOT = Path(__file__).parent.parent


def smoke_config(variant="nadia", **sections):
    return config.updated(config.validate(smoke.get_config(variant)), sections, "config")


def tiny_bart(vocabulary=30, dropout=0.0, layers=1):
    sizes = Sizes(layers=layers, width=16, heads=2, hidden=24)
    shape = BartConfig(vocabulary, 64, sizes, sizes, start_id=2, dropout=dropout)
    network = Network(lambda rngs: Bart(shape, rngs))
    return network, random_weights(network)


def random_weights(network, seed=0):
    """Far larger than a real initialisation, so that every weight shows in the output."""
    rng = np.random.default_rng(seed)
    return {
        name: jax.numpy.asarray(rng.normal(name.endswith("scale"), 0.3, leaf.shape), leaf.dtype)
        for name, leaf in network.shapes.items()
    }


def random_ids(rng, length, vocabulary=30):
    return tuple(rng.integers(3, vocabulary, length).tolist())


def tokens(rows, *leading, extra=0, capacity=None):
    shape = (*(leading or [len(rows)]), max(map(len, rows)) + extra)
    return to_tokens(rows, shape, capacity)


def command(name, *flags):
    return [sys.executable, str(ROOT / "launch" / f"{name}.py"), *map(str, flags)]


def environment(devices=1):
    count = "--xla_force_host_platform_device_count"
    flags = [flag for flag in os.environ["XLA_FLAGS"].split() if not flag.startswith(count)]
    flags.append(f"{count}={devices}")
    return os.environ | {"PYTHONPATH": str(ROOT), "XLA_FLAGS": " ".join(flags)}


def launch(name, *flags, devices=1, status=0, cwd=ROOT):
    done = subprocess.run(
        command(name, *flags), env=environment(devices), cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def read_log(run, stage=None):
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if stage in (None, row["stage"])]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(path)


@contextlib.contextmanager
def noting_programs(names):
    """Adds to `names` each program that JAX makes for a device, eager operations too."""

    def listen(event, seconds, fun_name="", **_):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
