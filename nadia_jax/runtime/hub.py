"""Finds a pretrained model's files, by hub name or in a folder."""

from pathlib import Path

import huggingface_hub

from nadia_jax.errors import InputError, brief

# Never the pickled weights.
_FILES = ["*.json", "*.txt", "*.jinja", "model.safetensors", "model-*.safetensors"]
_FILES += ["[0-9]_*/model.safetensors"]  # The further modules of a sentence-transformers model.


def model_folder(name: str) -> Path:
    """The folder that holds `name`, downloading it if it is not cached."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub client raises its HTTP library's errors too.
        raise InputError(
            f"The model {name!r} is not a folder and could not be downloaded ({brief(error)}). "
            "Check the name and the network, or give a folder."
        ) from error


def check_weights(name: str) -> None:
    """Fetches a model, so that a wrong name or one without safetensors fails before any work."""
    if not any(model_folder(name).rglob("model*.safetensors")):
        raise InputError(
            f"{name} has no model.safetensors. Pickled weights are never read: "
            "save the model again with transformers' save_pretrained."
        )
