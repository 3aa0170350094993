"""Every setting, with its default and its valid range.

Config files change the locked ConfigDict that `base` returns. `validate` turns it into frozen
dataclasses once, before any work, and the rest of the package sees only those.
"""

import dataclasses
import difflib
import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from nadia_jax.config import presets, released
from nadia_jax.config.checks import Checks
from nadia_jax.config.common import AUTO, Columns, Data, Decoding, Evaluation, Syntax, Training
from nadia_jax.config.fields import between, flatten, one_of, updated
from nadia_jax.config.lstm import (
    Adversarial,
    Critic,
    Discriminator,
    Lstm,
    ParaphraseDiscriminator,
    Reinforcement,
    SelfCritical,
    Vae,
)
from nadia_jax.config.nadia import (
    Calibration,
    Candidates,
    Model,
    Parser,
    Reranking,
    Score,
    Scratch,
)
from nadia_jax.config.selection import Selection
from nadia_jax.errors import InputError

# The rows of each paper's table, with its own system first.
NADIA = (
    "nadia",
    "nadia_no_plan",
    "nadia_no_calibration",
    "seq2seq",
    "control",
    "post_scoring",
    "nadia_faithful",
    "nadia_faithful_steered",
    "nadia_faithful_reranked",
)
MULTI_GENERATOR = (
    "multi_generator",
    "seq2seq_beam",
    "pointer_beam",
    "dpage",
    "vae_svg_eq",
    "gan",
    "dp_gan",
    "irl",
)


@dataclass(frozen=True)
class Config:
    """Every setting of a run, in sections. A system reads the sections that it has a use for."""

    system: str = "nadia"  # Which registered system is trained.
    seed: int = between(0, 2**31 - 1, 0)  # Fixes the starting weights, the batches and the samples.
    mapping: str = one_of("pmap", "shard_map")  # How a training step is spread over devices.
    data: Data = Data()
    model: Model = Model()  # The BART or T5 that NADIA and its baselines train.
    syntax: Syntax = Syntax()  # The parser that gives trees and plans.
    likelihood: Training = Training()  # The first stage. Batch sizes are global, over all devices.
    candidates: Candidates = Candidates()  # The samples that calibration learns to rank.
    score: Score = Score()
    calibration: Calibration = Calibration()  # The stage that learns to prefer better candidates.
    decoding: Decoding = Decoding()  # The search that validation, evaluation and `paraphrase` use.
    reranking: Reranking = Reranking()
    checks: Checks = Checks()
    # How `paraphrase` draws its candidates and chooses among them. Training does not use it.
    selection: Selection = Selection()
    evaluation: Evaluation = Evaluation()  # What `evaluate` reports by default.
    parser: Parser = Parser()
    lstm: Lstm = Lstm()
    # The stage of `multi_generator` that learns whether two sentences mean the same.
    paraphrase_discriminator: ParaphraseDiscriminator = ParaphraseDiscriminator()
    # The stage of `multi_generator` that learns which generator wrote a sample.
    generator_discriminator: Discriminator = Discriminator()
    self_critical: SelfCritical = SelfCritical()  # The last stage of `multi_generator`.
    vae: Vae = Vae()
    critic: Critic = Critic()
    adversarial: Adversarial = Adversarial()  # The last stage of `gan`, `dp_gan` and `irl`.
    custom: Any = presets.NoSettings()  # The settings that a system from outside brings.

    def __post_init__(self) -> None:
        if self.model.scratch.width % self.model.scratch.heads:
            raise InputError("config.model.scratch.width must be a multiple of its heads.")

    @property
    def outputs(self) -> int:
        """How many of a source's outputs the system's paper scores, if its search has as many."""
        count = presets.get(self.system).outputs
        return count(self) if count else 1


def base() -> ConfigDict:
    """The defaults, locked so that a misspelt key in a config file is an error."""
    return for_system(Config.system)


def for_system(name: str, known: Sequence[str] | None = None) -> ConfigDict:
    """`base`, with the settings of a registered system.

    Args:
        name: The system, such as `"seq2seq"`.
        known: The names to accept, for a config file that suits only some. The default is all.
    """
    variant(name, *(known or presets.names()))
    return ConfigDict(dataclasses.asdict(_preset(name))).lock()


def named(name: str) -> ConfigDict:
    """A packaged config, as `--config=NAME` gives it, ready to be changed.

    Args:
        name: `NAME` or `NAME:VARIANT`, such as `"smoke"` or `"nadia:seq2seq"`.
    """
    file, _, chosen = name.partition(":")
    if file not in (known := packaged()):
        nearest = difflib.get_close_matches(file, known, n=2) or known
        raise InputError(f"There is no packaged config {file!r}. Try {', '.join(nearest)}.")
    get_config = runpy.run_path(str(known[file]))["get_config"]
    return get_config(chosen) if chosen else get_config()


def packaged() -> dict[str, Path]:
    """The file of each packaged config. A wheel has them in the package, a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def variant(name: str, *known: str) -> str:
    """Checks the VARIANT of `--config=FILE:VARIANT`."""
    if name not in known:
        raise InputError(f"This config has no variant {name!r}. Choose from {', '.join(known)}.")
    return name


def validate(config: ConfigDict | Mapping[str, Any]) -> Config:
    """Checks every key and value. Keys that are absent take the defaults of the config's system."""
    values = config.to_dict() if isinstance(config, ConfigDict) else config
    return updated(_preset(values.get("system", Config.system)), values, "config")


def from_stored(values: Mapping[str, Any]) -> Config:
    """The config of a run or an export. A setting that it lacks behaves as it did then."""
    plain = _without_preset(values.get("system", Config.system))
    return updated(plain, released.completed(values), "config")


def without_new_defaults(config: Config, stored: Config) -> Config:
    """`config` for work that release 0.1.0 began: each new default gives way to `stored`."""
    asked, before, kept = flatten(config), flatten(stored), dict[str, dict[str, Any]]()
    for entry, defaults in released.NEW_DEFAULTS.items():
        only, _, key = entry.rpartition(":")
        if only in ("", config.system) and asked[key] in defaults:
            section, name = key.split(".")
            kept.setdefault(section, {})[name] = before[key]
    return updated(config, kept, "config")


def contradiction(config: Config, system: str) -> str | None:
    """What keeps `config` from being that system, if anything does."""
    preset, own, wanted = presets.get(system), flatten(config), flatten(_preset(system))
    for key in preset.fixed:
        if own[key] != wanted[key]:
            return f"config.{key} is {own[key]!r} and not {wanted[key]!r}"
    return preset.check(config) if preset.check else None


def labelled(config: Config) -> Config:
    """`config` under the name of the system that it is. Refuses one that contradicts its name."""
    if cause := contradiction(config, config.system):
        raise InputError(
            f"This config does not fit the system {config.system}: {cause}. "
            "Undo that change, or start from another system's config."
        )
    for ablation in presets.get(config.system).ablations:
        if not contradiction(config, ablation):
            return dataclasses.replace(config, system=ablation)
    return config


def _without_preset(system: str) -> Config:
    return Config(system=system, custom=presets.get(system).settings())


def _preset(system: str) -> Config:
    return updated(_without_preset(system), presets.get(system).defaults, "config")
