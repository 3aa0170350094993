"""The rows of NADIA's table. All that they differ in, but their stages, is in their settings."""

from nadia_jax.config import NADIA
from nadia_jax.systems.nadia.system import Nadia, Uncalibrated
from nadia_jax.systems.system import System

_UNCALIBRATED = ("nadia_no_calibration", "seq2seq", "control", "post_scoring")

VARIANTS: dict[str, type[System]] = {
    name: Uncalibrated if name in _UNCALIBRATED else Nadia for name in NADIA
}
