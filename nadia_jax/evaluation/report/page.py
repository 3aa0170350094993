"""The report as one HTML file that needs nothing else."""

from collections.abc import Sequence

import jinja2

from nadia_jax.evaluation.report import tables
from nadia_jax.evaluation.report.findings import Findings

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def to_html(found: Findings, title: str, notes: Sequence[str] = ()) -> str:
    page = _TEMPLATES.get_template("page.html")
    return page.render(title=title, notes=notes, grids=tables.grids(found))
