"""Imports CTranslate2, which training and the JAX engine never pay for."""

import functools
import importlib
import os
from types import ModuleType

# How long an OpenMP thread polls for its team before it sleeps. This outlasts the gaps between a
# search's products. GNU's default is 300 times as long, and stalls processes that share cores.
_SPIN, _POLLS = "GOMP_SPINCOUNT", "1000"


@functools.cache
def load() -> ModuleType:
    """Only this import sees the variable. An OpenMP that PyTorch loaded earlier ignores it."""
    if _SPIN in os.environ or "OMP_WAIT_POLICY" in os.environ:
        return importlib.import_module("ctranslate2")
    os.environ[_SPIN] = _POLLS
    try:
        return importlib.import_module("ctranslate2")
    finally:
        os.environ.pop(_SPIN, None)
