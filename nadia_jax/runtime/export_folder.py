"""The export folder, and where the name of a trained model leads."""

import dataclasses
import re
from pathlib import Path
from typing import Any

from nadia_jax import config as config_lib
from nadia_jax.errors import InputError
from nadia_jax.io import cloud, files, hub, snapshots
from nadia_jax.io.progress import log
from nadia_jax.runtime.run_folder import RunFolder

FORMAT = 1
MANIFEST, PARSER = "nadia.json", "parser"
READY = "ready"
READY_FOLDER = Path(__file__).parent.parent / READY


def locate(model: str | Path) -> Path:
    """The folder of a run, an export, the ready model, or an export on the hub."""
    path = cloud.locate(model)
    if model == READY:
        if not is_export(path) and not RunFolder(path).begun:
            return READY_FOLDER
        log.warning("Using the model in the folder %s, and not the packaged one.", path)
    # `runs/typo` looks like a hub name, unless there is a folder called `runs`.
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        return path if path.parent.exists() else _from_hub(model)
    return path


def names_export(name: str) -> bool:
    """Whether what was given as a pretrained model, by folder or hub name, is one of ours."""
    return is_export(locate(name) if name == READY else hub.model_folder(name))


def is_export(path: Path) -> bool:
    return (path / MANIFEST).exists()


class ExportFolder:
    def __init__(self, path: Path) -> None:
        if cloud.is_remote(path):
            raise InputError(
                f"{path} is an export, which is read from a local folder. Download it."
            )
        self.path = path
        self.manifest: dict[str, Any] = files.read_json(path / MANIFEST)
        files.check_format(self.manifest, FORMAT, path)
        if recorded := self.manifest.get("sha256"):  # The first exports have none.
            found = _checksums(path)
            for name in recorded:
                if found.get(name) != recorded[name]:
                    raise InputError(
                        f"{path / name} is missing or damaged: it fails its checksum. "
                        "Restore it from a copy, or export the run again."
                    )

    def config(self) -> config_lib.Config:
        config = config_lib.from_stored(self.manifest["config"])
        if config.syntax.parser == PARSER:
            return with_parser(config, str(self.path / PARSER))
        return config


def shareable(config: config_lib.Config, compact: bool) -> config_lib.Config:
    """A run's config as its export keeps it, without the names of the files it was trained on."""
    model = config.model
    name = model.name if compact or snapshots.came_from_hub(model.name) else ""
    rank = model.lora_rank if compact else 0  # A merged model has no adapter.
    return dataclasses.replace(
        config,
        data=config_lib.Data(),
        model=dataclasses.replace(model, name=name, start_from="", lora_rank=rank),
        candidates=dataclasses.replace(config.candidates, unpaired="", rated="", rated_again=""),
        parser=config_lib.Parser(),
    )


def write_manifest(folder: Path, config: config_lib.Config, **facts: Any) -> None:
    """Comes last, since it records the weights' checksums."""
    stored = {"sha256": _checksums(folder), "config": dataclasses.asdict(config)}
    files.write_json(folder / MANIFEST, {"format": FORMAT, **facts, **stored})


def with_parser(config: config_lib.Config, name: str) -> config_lib.Config:
    return config_lib.updated(config, {"syntax": {"parser": name}}, "config")


def _checksums(folder: Path) -> dict[str, str]:
    weights = sorted(folder.rglob("*.safetensors"))
    return {path.relative_to(folder).as_posix(): hub.sha256([path]) for path in weights}


def _from_hub(name: str) -> Path:
    if not (folder := hub.export_folder(name, MANIFEST)):
        raise InputError(
            f"{name} is on the hub, but has no {MANIFEST}, so it is not an export of nadia_jax. "
            "To train a paraphraser from it, give it as config.model.name."
        )
    return folder
