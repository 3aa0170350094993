"""What each row wrote, kept with all that made it, so that the report needs no model."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nadia_jax import config as config_lib
from nadia_jax import resume_checks
from nadia_jax.config import released
from nadia_jax.io import files
from nadia_jax.systems.system import stages_through, system_class

FORMAT = 1


@dataclasses.dataclass(frozen=True)
class Saved:
    row: str
    seed: int
    sources: Sequence[str]
    outputs: Sequence[Sequence[str]]  # By source, then by slot.
    # The rest are empty for published outputs.
    plans: Sequence[Sequence[str]] = ()
    corpus: str = ""  # A digest of the three splits.
    config: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The user's, by name.

    def write(self, folder: Path) -> None:
        path = folder / f"{self.row}.{self.seed}.json"
        files.write_json(path, {"format": FORMAT, **dataclasses.asdict(self)})

    def covers(self, sources: Sequence[str], corpus: str) -> bool:
        return self.sources[: len(sources)] == sources and self.corpus in ("", corpus)

    def made_by(self, config: config_lib.Config) -> bool:
        """Whether `config` would write the same, given the same pairs."""
        before = config_lib.from_stored(self.config)
        if released.wrote(self.config):
            config = config_lib.without_new_defaults(config, before)
        stages = stages_through(config, "")
        depends_on = system_class(config.system).STAGES
        sections = {"decoding", "reranking"}.union(*(depends_on[stage] for stage in stages))
        if config.reranking.pool:
            sections.add("score")
        same = not resume_checks.changed(before, config, sections)
        if "labelled" in sections:  # The table's digest does not cover these pairs.
            same &= before.data.labelled == config.data.labelled
        return bool(self.config) and same and stages == stages_through(before, "")


def read_all(folder: Path) -> list[Saved]:
    found = []
    for path in sorted(folder.glob("[!.]*.json")):
        stored = files.read_json(path)
        files.check_format(stored, FORMAT, path)
        found.append(Saved(**{key: value for key, value in stored.items() if key != "format"}))
    return found
