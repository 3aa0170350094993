"""The settings of NADIA, its baselines and its parser."""

import re
from dataclasses import dataclass

from nadia_jax.config.common import Decoding, Training
from nadia_jax.config.fields import at_least, between, checked, pattern, positive
from nadia_jax.errors import InputError

ROUNDS = ("calibration", "calibration_2", "calibration_3", "calibration_4")  # Each is a stage.

_TERM = r" *(\w+) *= *([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?) *"
_TERMS = re.compile(rf"(?:{_TERM}(?:,{_TERM})*)?")


@dataclass(frozen=True)
class Scratch:
    """The sizes of a BART that starts from random weights, used when `model.name` is empty."""

    width: int = at_least(2, 64)  # The width of the model.
    layers: int = at_least(1, 2)  # Layers in the encoder, and in the decoder.
    heads: int = at_least(1, 4)  # Attention heads.
    subwords: int = at_least(261, 1000)  # The size of the vocabulary.


@dataclass(frozen=True)
class Model:
    name: str = "facebook/bart-base"  # A BART or a T5, by hub name or folder.
    # A run, an export or `ready`, to train on from. It replaces `name`, and its trees, prompt,
    # style and parser are kept.
    start_from: str = ""
    lora_rank: int = between(0, 256, 0)  # Trains an adapter of this rank; 0 trains every weight.
    prompt: str = ""  # Text that is put before each source.
    scratch: Scratch = Scratch()
    dropout: float = between(0, 0.9, 0.1)  # The dropout rate.
    # Levels below ROOT in the plan. With 0, the model makes no plan.
    plan_depth: int = between(0, 10, 3)
    # Levels below ROOT in the source's tree. With 0, the model reads no tree.
    source_depth: int = between(0, 100, 100)
    codes: int = between(0, 9, 0)  # Bins of edit distance, one of which opens each source.
    # Trains the model to write as a search with this `decoding.copy_penalty` would.
    copy_penalty: float = between(0, 10, 0.0)
    plain_steps: int = at_least(0, 0)  # Likelihood takes this many steps before that applies.
    max_source_length: int = at_least(8, 192)  # The most tokens in a source with its tree.
    max_target_length: int = at_least(8, 96)  # The most tokens in a plan with its sentence.

    def __post_init__(self) -> None:
        if self.lora_rank and not (self.name or self.start_from):
            raise InputError("config.model.lora_rank adapts a pretrained model. Set model.name.")

    @property
    def has_trees(self) -> bool:
        return bool(self.plan_depth or self.source_depth)


@dataclass(frozen=True)
class Calibration(Training):
    batch_size: int = at_least(1, 4)  # Sources in a step, each with all of its candidates.
    learning_rate: float = positive(2e-5)
    label_smoothing: float = between(0, 0.9, 0.1)
    checkpoint_every: int = at_least(1, 64)
    validate_every: int = at_least(1, 64)
    # The weight of the calibration loss, which is the paper's alpha.
    weight: float = at_least(0, 0.6)
    margin: float = at_least(0, 0.03)  # The margin for each rank, which is the paper's lambda_cal.
    length_penalty: float = at_least(0, 1.0)  # Eq. 2 divides by length to this power.
    start_step: int = at_least(0, 0)  # The likelihood step to start from; 0 is the best one.
    # Rounds of calibration. Each samples new candidates from the last one's best checkpoint.
    rounds: int = between(1, len(ROUNDS), 1)
    # A checkpoint is fit to keep if its similarity beats the references' by this much.
    similarity_margin: float = between(-1, 1, 0.02)
    # Whether to end the stage if outputs fall under either floor below.
    stop_on_collapse: bool = True
    # The floor on the outputs' words over the sources' words.
    collapse_length: float = between(0, 1, 0.5)
    collapse_similarity: float = between(-1, 1, 0.5)  # The floor on the outputs' similarity.

    @property
    def skipped(self) -> tuple[str, ...]:
        """The stages of the rounds that are not wanted."""
        return ROUNDS[self.rounds :]


@dataclass(frozen=True)
class Parser(Training):
    """The one stage of `configs/parser.py`."""

    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"  # A BERT or a RoBERTa.
    layers: int = at_least(0, 6)  # How many of the encoder's first layers are used. 0 uses all.
    dropout: float = between(0, 0.9, 0.1)  # The dropout rate.
    tag_weight: float = at_least(0, 0.5)  # The weight of the tags' loss, beside that of the spans.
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
    sources: int = at_least(0, 1024)  # How many training sources get candidates. 0 takes all.
    per_source: int = at_least(2, 8)  # Samples for each source.
    temperature: float = positive(1.2)  # The temperature of sampling.
    top_p: float = between(0.001, 1, 0.9)  # The share of the probability that sampling draws from.
    copy_penalty: float = between(0, 100, 0.0)  # As in `decoding`.
    unpaired: str = ""  # A file of more sources, which need no reference. All of them are taken.
    rated: str = ""  # Outputs labelled 1 or 0, which the first round ranks in place of samples.
    rated_again: str = ""  # The same for the second round, such as the first round's outputs.
    shard_size: int = at_least(1, 256)  # Sources between two saves.

    def decoding(self, batch_size: int) -> Decoding:
        return Decoding(
            method="sample",
            temperature=self.temperature,
            top_p=self.top_p,
            copy_penalty=self.copy_penalty,
            batch_size=batch_size,
        )


@dataclass(frozen=True)
class Score:
    """The weights of Eq. 1, and the guards that the paper lacks."""

    sts: float = at_least(0, 1.0)  # The weight of similarity to the source.
    bertscore: float = at_least(0, 0.333)  # The weight of BERTScore against the source.
    syntax: float = at_least(0, 0.2)  # The weight of syntax distance from the source.
    syntax_depth: int = between(1, 10, 3)  # The levels below ROOT that this distance compares.
    edit: float = at_least(0, 0.0)  # The weight of edit distance from the source.
    rouge1: float = at_least(0, 1.0)  # A penalty on ROUGE-1 against the source.
    rouge2: float = at_least(0, 0.0)  # A penalty on ROUGE-2 against the source.
    padding: float = at_least(0, 0.5)  # A penalty on words beyond the source's count.
    dropping: float = at_least(0, 0.25)  # A penalty on words short of the source's count.
    fault: float = at_least(0, 0.0)  # A penalty on a changed number or negation, or a copy.
    meaning: float = at_least(0, 0.0)  # The weight of the probability that the meaning is kept.
    # More terms, of any metrics, such as "bleu_source=-0.01,short=0.5".
    terms: str = checked(
        "", "NAME=WEIGHT pairs, joined by commas", lambda v: bool(_TERMS.fullmatch(v))
    )
    min_similarity: float = between(-1, 1, 0.7)  # Candidates below it rank below the rest.
    min_meaning: float = between(0, 1, 0.0)  # The same, for `meaning`.
    # The sentence encoder that measures similarity.
    sts_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    bertscore_model: str = "FacebookAI/roberta-base"  # The encoder of BERTScore.

    @property
    def weights(self) -> dict[str, float]:
        """By the name of each term's metric. Penalties are negative."""
        weights = {
            "sts": self.sts,
            "bertscore": self.bertscore,
            "syntax_distance": self.syntax,
            "edit_distance": self.edit,
            "rouge1_source": -self.rouge1,
            "rouge2_source": -self.rouge2,
            "padding": -self.padding,
            "dropping": -self.dropping,
            "fault": -self.fault,
            "meaning": self.meaning,
        }
        for name, weight in re.findall(_TERM, self.terms):
            weights[name] = weights.get(name, 0.0) + float(weight)
        return weights

    @property
    def floors(self) -> dict[str, float]:
        floors = {"sts": self.min_similarity}
        if self.min_meaning:
            floors["meaning"] = self.min_meaning
        return floors


@dataclass(frozen=True)
class Reranking:
    """Evaluates the best of a pool of outputs, by `Score`. With no pool, the search's own."""

    searched: int = between(0, 256, 0)  # How many outputs of `decoding` are candidates.
    samples: int = between(0, 256, 0)  # How many samples are candidates.
    temperature: float = positive(1.2)  # The temperature of those samples.
    top_p: float = between(0.001, 1, 0.9)  # The share of the probability that they are drawn from.
    novelty: float = between(0, 100, 0.0)  # Adds to the pool's `decoding.copy_penalty`.
    # Adds to the weight of similarity, here alone, so it can change after training.
    sts: float = between(-10, 10, 0.0)
    rouge2: float = between(-10, 10, 0.0)  # Adds to the penalty on ROUGE-2, likewise.
    # The weight of the mean log-probability of an output's tokens.
    likelihood: float = at_least(0, 0.0)

    @property
    def pool(self) -> int:
        return self.searched + self.samples
