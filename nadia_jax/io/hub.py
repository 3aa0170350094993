"""Finds a model's files, by hub name or in a folder, and uploads an export."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import safetensors
from flax import serialization, traverse_util

from nadia_jax.errors import InputError, brief
from nadia_jax.io import snapshots
from nadia_jax.io.progress import log

Reader = Callable[[], jax.Array]

# Never the pickled weights.
_FILES = ["*.json", "*.txt", "*.jinja", "model.safetensors", "model-*.safetensors"]
_FILES += ["[0-9]_*/model.safetensors"]  # The further modules of a sentence-transformers model.
_FLAX = "flax_model.msgpack"  # Arrays alone. Some older models have it, and no safetensors.


def model_folder(name: str) -> Path:
    """The folder that holds `name`, downloading it if it is not cached."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    return _download(name, *_FILES)


def pinned_folder(name: str, revision: str) -> Path:
    """That of one commit of a model on the hub."""
    folder = _download(name, *_FILES, revision=revision)
    return folder if _has_safetensors(folder) else _download(name, _FLAX, revision=revision)


def export_folder(name: str, marker: str) -> Path | None:
    """An export on the hub. None, and no weights are fetched, if it lacks the file `marker`."""
    if not (_download(name, "*.json") / marker).exists():
        return None
    return _download(name, *_FILES, "*.safetensors")


def licence(name: str) -> str | None:
    """The one that a model's card states, if it has a card that can be had."""
    folder = Path(name).expanduser()
    try:
        path = (folder if folder.is_dir() else _download(name, "README.md")) / "README.md"
        card = huggingface_hub.ModelCard(path.read_text(encoding="utf-8"))
    except Exception:  # The card is missing, or its header cannot be parsed.
        return None
    stated = card.data.get("license")
    return stated if isinstance(stated, str) else None


def upload(folder: Path, name: str, private: bool) -> None:
    """Makes a new model on the hub from `folder`. One that exists is never changed."""
    try:
        api = huggingface_hub.HfApi()
        made = api.create_repo(name, private=private)
        api.upload_folder(repo_id=made.repo_id, folder_path=folder, commit_message="Add the model")
    except Exception as error:  # The hub client raises its HTTP library's errors too.
        raise InputError(
            f"{folder} is written, but could not be uploaded as {name} ({brief(error)}). "
            "Check that the name is new and that you are logged in. Then send it with `hf upload`."
        ) from error
    log.info("Uploaded %s to %s.", folder, made)


def digest(folder: Path) -> str:
    """The SHA-256 of a model's weight files, taken as one."""
    return sha256([folder / _FLAX] if _has_only_flax(folder) else _weight_files(folder))


def sha256(paths: Iterable[Path]) -> str:
    found = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: found)
    return found.hexdigest()


@functools.cache
def _download(name: str, *wanted: str, revision: str | None = None) -> Path:
    return snapshots.folder(name, wanted, revision)


def check_weights(name: str, *, or_flax: bool = False) -> None:
    """Fetches a model, so that a wrong name or one without safetensors fails before any work."""
    folder = model_folder(name)
    if or_flax and not _has_safetensors(folder):
        folder = folder if folder == Path(name).expanduser() else _download(name, _FLAX)
        if (folder / _FLAX).exists():
            return
    _weight_files(folder, "**/")


def read_tensors(folder: Path) -> dict[str, np.ndarray]:
    """With PyTorch's names and layout, on the host."""
    return {name: np.asarray(read()) for name, read in _readers(folder, "numpy").items()}


def open_tensors(folder: Path) -> dict[str, Reader]:
    """The same for the device, with each left on the disk until it is asked for."""
    return _readers(folder, "flax")


def _readers(folder: Path, kind: str) -> dict[str, Callable[[], Any]]:
    def read(file: Any, name: str) -> Any:
        with _as_damage(folder):
            return file.get_tensor(name)

    with _as_damage(folder):
        if _has_only_flax(folder):
            found = _read_flax(folder / _FLAX)
            return {name: functools.partial(found.__getitem__, name) for name in found}
        # A mapped file would count as the process's memory until it was closed.
        files = [safetensors.safe_open(f, kind, backend="pread") for f in _weight_files(folder)]
    return {name: functools.partial(read, f, name) for f in files for name in f.offset_keys()}


@contextlib.contextmanager
def _as_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"The weights in {folder} are damaged ({brief(error)}). Download them again."
        ) from error


def _has_safetensors(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors"))


def _has_only_flax(folder: Path) -> bool:
    return (folder / _FLAX).exists() and not _has_safetensors(folder)


def _read_flax(path: Path) -> dict[str, jax.Array]:
    found = traverse_util.flatten_dict(serialization.msgpack_restore(path.read_bytes()), sep=".")
    return {
        re.sub(r"\.(kernel|scale|embedding)$", ".weight", name): jnp.asarray(
            array.T if name.endswith(".kernel") else array
        )
        for name, array in found.items()
    }


def _weight_files(folder: Path, below: str = "") -> list[Path]:
    if files := sorted(folder.glob(f"{below}model*.safetensors")):
        return files
    raise InputError(
        f"{folder} has no model.safetensors. Pickled weights are never read: "
        "save the model again with transformers' save_pretrained."
    )
