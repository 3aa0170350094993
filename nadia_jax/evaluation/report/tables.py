"""The report's tables, as cells of plain text. Each format escapes them in its own way."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from nadia_jax.evaluation.bootstrap import RESAMPLES, Difference
from nadia_jax.evaluation.evaluator import COPY, REFERENCE, Score, digits
from nadia_jax.evaluation.report.findings import Findings
from nadia_jax.metrics import openings

_LEVEL = 0.05  # A smaller p is set in bold.
_OPENINGS = 3
_LOWER_IS_BETTER = ("bleu_source", "rouge", "self_bleu", "copy_rate", "opening_rate")


class Cell(NamedTuple):
    text: str
    detail: str = ""
    strong: bool = False


class Line(NamedTuple):
    name: str
    cells: list[Cell]
    quoted: bool = False  # From a paper, and not measured.


class Grid(NamedTuple):
    title: str
    note: str
    columns: list[str]  # After that of the lines' names.
    lines: list[Line]


def arrow(metric: str) -> str:
    return "" if metric == "length" else " ↓" if metric.startswith(_LOWER_IS_BETTER) else " ↑"


def grids(found: Findings) -> list[Grid]:
    return [scores(found), *tests(found), *exposure(found), *_seeds(found), _openings(found)]


def signatures(found: Findings) -> dict[str, str]:
    return {metric: score.signature for metric, score in next(iter(found.scores.values())).items()}


def scores(found: Findings) -> Grid:
    note = (
        f"On {len(found.sources):,} sources, with 95% intervals from {RESAMPLES:,} resamples of "
        f"them. The {COPY} row returns each source unchanged."
    )
    if found.paper.figures:
        note += (
            f" Rows marked (paper) quote {found.paper.title}. They come from the paper's own "
            "models, test sentences and scoring code."
        )
    note = " ".join([note, *one_sided_exposure(found)])
    measured, lines = _grid("Scores", note, found.scores, _score), []
    for line in measured.lines:
        lines.append(line)
        figures = found.paper.figures.get(line.name, {})
        cells = [Cell(_number(m, figures[m]) if m in figures else "") for m in found.scores[COPY]]
        if any(cell.text for cell in cells):
            lines.append(Line(f"{line.name} (paper)", cells, quoted=True))
    return measured._replace(lines=lines)


def tests(found: Findings) -> Iterator[Grid]:
    for baseline, differences in found.differences.items():
        note = (
            f"Each row's score less that of {baseline}, with a 95% interval and the two-sided p of "
            "a paired bootstrap. No p is corrected for the number of tests. Only "
            "sources are resampled, so the luck of a seed is not tested."
        )
        yield _grid(f"Paired tests against {baseline}", note, differences, _difference)


def exposure(found: Findings) -> Iterator[Grid]:
    """Nothing where all sources are of one kind: it would repeat the scores."""
    if len(found.exposure) == 2:
        for name, (count, table) in found.exposure.items():
            title = f"Sources {'seen' if name == 'seen' else 'not seen'} in training"
            yield _grid(title, f"{count:,} of {len(found.sources):,} sources.", table, _score)


def one_sided_exposure(found: Findings) -> list[str]:
    """What there is to say where `exposure` has no tables."""
    if len(found.exposure) != 1:
        return []
    return [f"{'Every' if 'seen' in found.exposure else 'No'} source was seen in training."]


def _seeds(found: Findings) -> Iterator[Grid]:
    def spread(metric: str, values: list[float]) -> Cell:
        if any(map(math.isnan, values)):
            return Cell("undefined")
        mean, deviation = statistics.mean(values), statistics.stdev(values)
        return Cell(_number(metric, mean), f"± {_number(metric, deviation)}")

    if found.seeds:
        table = {f"{row} ({len(found.rows[row])} seeds)": v for row, v in found.seeds.items()}
        note = "The mean of the seeds' scores, and their sample standard deviation."
        yield _grid("Between seeds", note, table, spread)


def _openings(found: Findings) -> Grid:
    texts = {
        row: [text for run in runs for group in run.outputs for text in group]
        for row, runs in found.rows.items()
    }
    texts[COPY] = list(found.sources)
    if found.references is not None:
        texts[REFERENCE] = list(found.references)
    lines = []
    for row, own in texts.items():
        cells = [Cell(start, f"{share:.1%}") for start, share in openings.commonest(own)]
        lines.append(Line(row, [*cells, *[Cell("")] * _OPENINGS][:_OPENINGS]))
    note = f"The commonest first {openings.WORDS} words, and their share of all a row's outputs."
    return Grid("Openings", note, ["first", "second", "third"], lines)


def _grid(
    title: str, note: str, table: Mapping[str, Mapping[str, Any]], cell: Callable[[str, Any], Cell]
) -> Grid:
    lines = [Line(row, [cell(*item) for item in own.items()]) for row, own in table.items()]
    return Grid(title, note, [name + arrow(name) for name in next(iter(table.values()))], lines)


def _number(metric: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{digits(metric)}f}"


def _score(metric: str, score: Score) -> Cell:
    if math.isnan(score.value):
        return Cell("undefined")
    value, low, high = (_number(metric, number) for number in score[:3])
    return Cell(value, f"[{low}, {high}]")


def _difference(metric: str, gap: Difference) -> Cell:
    if math.isnan(gap.value):
        return Cell("undefined")
    value, low, high = (_number(metric, number, "+") for number in gap[:3])
    return Cell(value, f"[{low}, {high}] p={gap.p:.3f}", gap.p < _LEVEL)
