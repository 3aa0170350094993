"""The report as one HTML file that needs nothing else."""

import base64
from collections.abc import Sequence

import jinja2

from nadia_jax.evaluation.report import examples, figures, tables
from nadia_jax.evaluation.report.findings import Findings

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# As images, plots keep their ids and styles to themselves.
_TEMPLATES.filters["data_url"] = lambda svg: (
    f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
)


def to_html(found: Findings, title: str, notes: Sequence[str] = ()) -> str:
    return _TEMPLATES.get_template("page.html").render(
        title=title,
        notes=notes,
        grids=tables.grids(found),
        tradeoff=figures.tradeoff(found),
        curves=list(figures.curves(found)),
        examples=list(examples.examples(found)),
        signatures=tables.signatures(found),
    )
