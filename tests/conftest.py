import gc
import os
from importlib import metadata
from pathlib import Path

import hypothesis
import pytest

# Several processes run at once, and each would take most of a GPU.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
# Tiny models spend their time in the compiler. Commands inherit the variables.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"
QUICK_COMPILER = "--xla_cpu_parallel_codegen_split_count=1"
if metadata.version("jaxlib").startswith("0.10."):  # Later ones lack this flag, and abort on it.
    QUICK_COMPILER += " --xla_cpu_use_fusion_emitters=false"
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {QUICK_COMPILER}"
gc.set_threshold(100_000)  # Tracing makes many small objects, and little garbage.
# Two test processes share the cores, and PyTorch's threads spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """Commands inherit these, so one test's compiled programs serve the next."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NADIA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TFDS_DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
        yield


@pytest.fixture(scope="module", autouse=True)
def _forget_programs():
    """Each compiled kernel holds memory mappings, and Linux allows a process 65,530 of them."""
    yield
    import jax

    jax.clear_caches()
    gc.collect()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("NADIA_DATA"):
        pytest.skip("NADIA_DATA does not name the folder of real corpora")
    return Path(os.environ["NADIA_DATA"]).absolute()


@pytest.fixture(scope="session")
def smoke_programs():
    """The names of the programs that `smoke_run` compiled."""
    return []


@pytest.fixture(scope="session")
def smoke_run(tmp_path_factory, smoke_programs):
    """A finished run of configs/smoke.py. Copy it before changing it."""
    from nadia_jax import experiment  # JAX must not be imported before the variable above is set.
    from tests import helpers

    folder = tmp_path_factory.mktemp("smoke") / "run"
    with helpers.noting_programs(smoke_programs):
        experiment.train(helpers.smoke_config(), folder)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker("real")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skipped test is a fault."""
    report = yield
    if report.skipped and os.environ.get("NADIA_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests import encoders

    return encoders.save(tmp_path_factory.mktemp("bert"), "bert")
