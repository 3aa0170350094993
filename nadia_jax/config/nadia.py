"""The settings of NADIA, its baselines and its parser."""

from dataclasses import dataclass
from typing import Any

from nadia_jax.config.common import Training
from nadia_jax.config.fields import at_least, between, pattern, positive
from nadia_jax.errors import InputError

# The rows of the paper's table, each with the settings in which it differs from the defaults.
ROWS: dict[str, dict[str, Any]] = {"nadia": {}}


@dataclass(frozen=True)
class Scratch:
    """The sizes of a BART that starts from random weights, used when `model.name` is empty."""

    width: int = at_least(2, 64)
    layers: int = at_least(1, 2)
    heads: int = at_least(1, 4)
    subwords: int = at_least(261, 1000)


@dataclass(frozen=True)
class Model:
    name: str = "facebook/bart-base"  # A hub name or a folder.
    scratch: Scratch = Scratch()
    dropout: float = between(0, 0.9, 0.1)
    plan_depth: int = between(1, 10, 3)  # Levels below ROOT.
    source_depth: int = between(1, 100, 100)  # The same, of the source's tree.
    max_source_length: int = at_least(8, 192)  # Tokens of sentence and tree.
    max_target_length: int = at_least(8, 96)  # Tokens of plan and sentence.


@dataclass(frozen=True)
class Calibration(Training):
    batch_size: int = at_least(1, 4)  # Sources, each with all of its candidates.
    learning_rate: float = positive(2e-5)
    label_smoothing: float = between(0, 0.9, 0.1)
    checkpoint_every: int = at_least(1, 64)
    validate_every: int = at_least(1, 64)
    weight: float = at_least(0, 0.6)  # The paper's alpha.
    margin: float = at_least(0, 0.03)  # The paper's lambda_cal.
    length_penalty: float = at_least(0, 1.0)  # Eq. 2 divides by length to this power.
    start_step: int = at_least(0, 0)  # The likelihood step to start from; 0 is the best one.
    # A checkpoint is fit to keep if its similarity beats the references' by this much.
    similarity_margin: float = between(-1, 1, 0.02)
    stop_on_collapse: bool = True
    collapse_length: float = between(0, 1, 0.5)  # Output words over source words.
    collapse_similarity: float = between(-1, 1, 0.5)


@dataclass(frozen=True)
class Parser(Training):
    """The one stage of `configs/parser.py`."""

    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"  # A BERT or a RoBERTa.
    layers: int = at_least(0, 6)  # Use only its first few; 0 uses all.
    dropout: float = between(0, 0.9, 0.1)
    tag_weight: float = at_least(0, 0.5)  # Of the tags' loss, beside the spans'.
    batch_size: int = at_least(1, 8)  # Rows of 64 subwords, each filled with sentences.
    epochs: int = at_least(1, 4)
    learning_rate: float = positive(5e-4)
    warmup: float = between(0, 1, 0.04)
    # The table is half of the encoder, and a treebank has few of its words.
    frozen: str = pattern("encoder/tokens/")
    log_every: int = at_least(1, 50)
    checkpoint_every: int = at_least(1, 500)
    validate_every: int = at_least(1, 500)
    validation_size: int = at_least(1, 500)

    def __post_init__(self) -> None:
        if self.buckets != Training.buckets:
            raise InputError("parser.buckets has no effect, since rows are filled. Leave it out.")


@dataclass(frozen=True)
class Candidates:
    sources: int = at_least(0, 1024)  # 0 takes every training source.
    per_source: int = at_least(2, 8)
    temperature: float = positive(1.2)
    top_p: float = between(0.001, 1, 0.9)
    shard_size: int = at_least(1, 256)  # Sources between two saves.


@dataclass(frozen=True)
class Score:
    """The weights of Eq. 1, and the guards that the paper lacks."""

    sts: float = at_least(0, 1.0)
    bertscore: float = at_least(0, 0.333)
    syntax: float = at_least(0, 0.2)
    rouge1: float = at_least(0, 1.0)
    rouge2: float = at_least(0, 0.0)
    padding: float = at_least(0, 0.5)  # Charged on words beyond the source's count.
    dropping: float = at_least(0, 0.25)  # Charged on words short of the source's count.
    min_similarity: float = between(-1, 1, 0.7)  # Candidates below it rank below the rest.
    sts_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    bertscore_model: str = "FacebookAI/roberta-base"
