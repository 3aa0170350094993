"""Gives the host's memory back between stages, and between calls."""

import contextlib
import ctypes
import gc


def release() -> None:
    """Else a finished stage's gigabytes stay with the process, under the next stage's own."""
    gc.collect()
    trim()


def trim() -> None:
    """Each thread's allocator keeps what it has freed, so their peaks would add up."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # Only glibc has it, or needs it.
        ctypes.CDLL(None).malloc_trim(0)
