"""Calibration on outputs that someone has rated, in place of the model's own samples."""

from collections import defaultdict
from collections.abc import Sequence

from nadia_jax import config
from nadia_jax.config.nadia import ROUNDS
from nadia_jax.data import readers
from nadia_jax.data.batches import Example
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from nadia_jax.metrics.candidate_score import Measures, Objective, Scorer
from nadia_jax.runtime import hosts


def tables(settings: config.Candidates) -> tuple[str, ...]:
    """The table that each round ranks. It is empty for a round that draws samples."""
    return settings.rated, settings.rated_again, *[""] * (len(ROUNDS) - 2)


def read(name: str) -> list[Pair]:
    pairs = readers.read(name).checked()
    if {pair.label for pair in pairs} != {0, 1}:
        raise InputError(
            f"The rated outputs in {name} must each have the label 1 or 0, with some of both."
        )
    return list(dict.fromkeys(pairs))


def ranked(
    encoded: Sequence[tuple[Pair, Example]], scorer: Scorer, settings: config.Score
) -> list[Example]:
    """For each source, its sound outputs in the order of their score, and then all the rest.

    The best is also its reference. A source with no sound output teaches nothing, and is left out.
    """
    objective = Objective.of(settings)

    def measure(pairs: Sequence[Pair]) -> list[Measures | None]:
        return scorer.measure(objective.names, [p.target for p in pairs], [p.source for p in pairs])

    measured = iter(hosts.divided(measure, [pair for pair, _ in encoded if pair.label]))
    by_source = defaultdict(list)
    for pair, example in encoded:
        by_source[pair.source].append((example, next(measured) if pair.label else None))

    examples = []
    for found in by_source.values():
        outputs, measures = zip(*found, strict=True)
        if any(measures):
            found_ranks = objective.ranks(measures)
            best_first = sorted(zip(found_ranks, (o.targets[0] for o in outputs), strict=True))
            ranks, targets = zip(*best_first, strict=True)
            examples.append(Example(outputs[0].source, targets, ranks))
    return examples
