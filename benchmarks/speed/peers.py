"""Names a peer's function without importing it, so that no other system's memory counts it."""

import importlib
from typing import Any


def set_up(name: str, *arguments: Any) -> Any:
    """Calls `MODULE.FUNCTION` of this package."""
    module, function = name.split(".")
    return getattr(importlib.import_module(f"speed.{module}"), function)(*arguments)
