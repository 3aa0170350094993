"""Constituency parsers."""

from nadia_jax import config
from nadia_jax.syntax.bllip import BllipParser
from nadia_jax.syntax.parser import Parser
from nadia_jax.syntax.shallow import ShallowParser

__all__ = ["Parser", "make_parser"]


def make_parser(settings: config.Syntax) -> Parser:
    """Cheap: a parser loads its model when it first parses."""
    return BllipParser(settings.workers) if settings.parser == "bllip" else ShallowParser()
