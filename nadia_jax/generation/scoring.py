"""The scorer of a run, with the one metric that the checks supply."""

from collections.abc import Sequence

from nadia_jax import config
from nadia_jax.checks import literals
from nadia_jax.metrics import registry
from nadia_jax.metrics.candidate_score import Scorer
from nadia_jax.parsing.parser import Parser
from nadia_jax.text.protected import Sentence


def make_scorer(settings: config.Config, parser: Parser) -> Scorer:
    models = config.Evaluation(
        sts_model=settings.score.sts_model, bertscore_model=settings.score.bertscore_model
    )
    depth = settings.score.syntax_depth
    return Scorer(registry.Tools(models, parser, settings.checks, depth, reported=False))


def _faults(outputs: Sequence[str], sources: Sequence[str]) -> list[float]:
    """1 for a changed number, address or negation, or for no rewording."""
    found = []
    for output, source in zip(outputs, map(Sentence.of, sources), strict=True):
        carried = source.carried_into(output)
        found.append(float(carried is None or literals.fault(source, carried) is not None))
    return found


registry.register("fault", _faults, signature="numbers,addresses,negations,copies")
