"""The rows of NADIA's table."""

from nadia_jax.systems.nadia.system import Nadia
from nadia_jax.systems.system import System

VARIANTS: dict[str, type[System]] = {"nadia": Nadia}
