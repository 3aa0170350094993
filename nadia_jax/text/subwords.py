"""Byte-level subwords, in which a user's text can never spell a control token."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import tokenizers

from nadia_jax.errors import InputError, brief

_BOS, _PAD, _EOS = "<s>", "<pad>", "</s>"


class Subwords:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "</s>" in a sentence is four plain characters.
        self._tokenizer = tokenizer
        self.size: int = tokenizer.get_vocab_size()
        bos, eos = tokenizer.token_to_id(_BOS), tokenizer.token_to_id(_EOS)
        if bos is None or eos is None:
            raise ValueError(f"it has no {_BOS} or no {_EOS}")
        self.bos, self.eos = bos, eos
        self.control_ids: frozenset[int] = frozenset(
            index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special
        )

    @classmethod
    def pretrained(cls, folder: Path) -> "Subwords":
        """The tokenizer of a Hugging Face model folder."""
        from transformers import AutoTokenizer  # Slow to import, and a restored run needs none.

        try:
            if not any((folder / name).exists() for name in ("tokenizer.json", "vocab.json")):
                raise FileNotFoundError("no tokenizer.json or vocab.json")
            return cls(AutoTokenizer.from_pretrained(folder).backend_tokenizer)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The tokenizer in {folder} cannot be read ({brief(error)}). "
                "Save it beside the model."
            ) from error

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> "Subwords":
        """A new tokenizer of BART's kind, for a model that starts from random weights."""
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(
            map(_spaced, texts), size, special_tokens=[_BOS, _PAD, _EOS], show_progress=False
        )
        return cls.from_dict(json.loads(tokenizer.to_str()))

    @classmethod
    def from_dict(cls, described: dict[str, Any]) -> "Subwords":
        """From the contents of a tokenizer.json."""
        return cls(tokenizers.Tokenizer.from_str(json.dumps(described)))

    def to_json(self) -> str:
        return self._tokenizer.to_str()

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(_spaced(text), add_special_tokens=False).ids

    def decode(self, ids: Sequence[int]) -> str:
        """The text on one line, whatever white space the tokens hold."""
        return " ".join(self._tokenizer.decode(list(ids)).split())

    def pieces(self) -> list[str]:
        """The text of each token, by id. Control tokens have none."""
        return self._tokenizer.decode_batch([[index] for index in range(self.size)])


def _spaced(text: str) -> str:
    # With a space before it, a word is the same token at the start of a sentence as inside one.
    return " " + " ".join(text.split())
