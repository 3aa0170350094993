"""Pairs from tables: TSV, CSV and JSON Lines."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from nadia_jax.config import Columns
from nadia_jax.data.pairs import Pair, Reading
from nadia_jax.errors import InputError
from nadia_jax.runtime.progress import log

# Header names, in lower case and without punctuation.
_SIDES = (
    ("source", "target"),
    ("src", "trg"),
    ("src", "tgt"),
    ("question1", "question2"),
    ("sentence1", "sentence2"),
    ("text1", "text2"),
    ("1string", "2string"),
    ("input", "output"),
    ("sentence", "paraphrase"),
    ("text", "paraphrase"),
    ("original", "paraphrase"),
    ("source", "paraphrase"),
)
_LABELS = ("label", "labels", "goldlabel", "isduplicate", "duplicate", "isdup", "isparaphrase")
_TREES = {"source_tree": "sourcetree", "target_tree": "targettree"}
_LABEL_VALUES: dict[Any, int | None] = {
    "": None,
    1: 1,
    "true": 1,
    "yes": 1,
    0: 0,
    "false": 0,
    "no": 0,
}
_HEADER_WITHIN = 10  # Rows: a title may stand above the header.

NO_TARGET = "\0"  # As `Columns.target`: read sources alone, each as its own target.

Row = tuple[int, list[str]]  # The line on which a record begins, and its cells.


def read_json_lines(text: str, name: str, columns: Columns) -> Reading:
    lines = enumerate(text.split("\n"), 1)
    return read_records(((i, _json(line)) for i, line in lines if line.strip()), name, columns)


def _json(line: str) -> Any:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
    except (ValueError, RecursionError):
        return None
    return record


def read_records(records: Iterable[tuple[int, Any]], name: str, columns: Columns) -> Reading:
    """Numbered dicts, whose keys are read as a header is."""
    reading = Reading(name)
    for number, record in records:
        if not isinstance(record, dict):
            reading.reject(number, "it is not a JSON object")
        elif places := _find_columns(list(record), columns):
            _add(reading, number, {key: list(record.values())[i] for key, i in places.items()})
        else:
            reading.reject(number, f"its keys are not {_advice(columns)}")
    return reading


def read_delimited(text: str, name: str, columns: Columns) -> Reading:
    """A table with a header that we know or that `columns` names, or with a plain layout."""
    for delimiter in "\t,;|":
        top = list(islice(_rows(text[:100_000], delimiter), _HEADER_WITHIN))
        for index, (_, header) in enumerate(top):
            if places := _find_columns(header, columns):
                rows = islice(_rows(text, delimiter), index + 1, None)
                reading = _read_rows(rows, name, places, len(header))
                for number, cells in top[:index]:
                    if sum(map(bool, cells)) == len(header):  # More like a record than a title.
                        reading.reject(number, "it stands above the header")
                return reading
        # Only tabs are trusted without a header: commas are common inside sentences.
        unnamed = columns in (Columns(), Columns(target=NO_TARGET))
        if top and unnamed and delimiter == "\t" and (places := _plain_layout(top[0][1])):
            log.info("%s has no header that we know, so its first line is read as a pair.", name)
            return _read_rows(_rows(text, delimiter), name, places, len(top[0][1]))
    remedy = (
        "Name the column with --column, or save the sentences as a .txt file."
        if columns.target == NO_TARGET
        else "Name the columns with --config.data.columns.source and .target, "
        "or give two aligned files as SOURCES,TARGETS."
    )
    raise InputError(
        f"{name} has no header with {_advice(columns)}; it begins {text.strip()[:60]!r}. {remedy}"
    )


def _advice(columns: Columns) -> str:
    names = [columns.source or "source", columns.target or "target", columns.label]
    return " and ".join(repr(name) for name in names if name.strip(NO_TARGET))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_columns(header: Sequence[str], columns: Columns) -> dict[str, int] | None:
    """Where each field of a `Pair` is, or None if this is not the header."""
    names = [_plain(name) for name in header]
    if columns.target == NO_TARGET:
        known = [_plain(columns.source)] if columns.source else [*dict(_SIDES), "question"]
        found = [names.index(name) for name in known if name in names]
        return {"source": found[0], "target": found[0]} if found else None
    for source, target in _SIDES:
        wanted = {
            "source": _plain(columns.source) or source,
            "target": _plain(columns.target) or target,
        }
        if columns.label:
            wanted["label"] = _plain(columns.label)
        if wanted["source"] != wanted["target"] and all(name in names for name in wanted.values()):
            labels = ("quality",) if source == "1string" else _LABELS  # MRPC's name for it.
            optional = {
                "label": next((name for name in labels if name in names), "label"),
                **_TREES,
            }
            return {
                key: names.index(name) for key, name in (optional | wanted).items() if name in names
            }
    return None


def _plain_layout(row: Sequence[str]) -> dict[str, int] | None:
    """Two sentences, with a label before them (BiMPM's Quora), after them or nowhere."""
    while not row[-1].strip():  # A spreadsheet may end each row with empty cells.
        row = row[:-1]
    if len(row) in (3, 4) and row[0] in ("0", "1"):
        places = {"label": 0, "source": 1, "target": 2}
    elif len(row) == 3 and row[2] in ("0", "1"):
        places = {"source": 0, "target": 1, "label": 2}
    elif len(row) == 2:
        places = {"source": 0, "target": 1}
    else:
        return None
    # Two single words are more likely a header that we do not know.
    return places if " " in row[places["source"]] + row[places["target"]] else None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Records that are not blank. Quotes are CSV's where they are proper, and otherwise text."""
    records = list(_records(io.StringIO(text).readlines(), delimiter))
    # Many tab-separated corpora quote nothing. There a sentence may stand in quotes of its own.
    bare = delimiter == "\t" and any('"' in raw and not cells for _, raw, cells in records)
    for number, raw, cells in records:
        split = raw.split(delimiter)
        needs_quotes = "\n" in raw or '""' in raw or all(cell.startswith('"') for cell in split)
        if not cells or (bare and not needs_quotes):
            cells = split
        if any(cell.strip() for cell in cells):
            yield number, cells


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[int, str, list[str] | None]]:
    """Each record's first line number, its text, and its cells if it has proper quotes."""
    index = 0
    while index < len(lines):
        quoted = _quoted(lines[index : index + 50], delimiter) if '"' in lines[index] else None
        cells, used = quoted or (None, 1)
        yield index + 1, "".join(lines[index : index + used]).removesuffix("\n"), cells
        index += used


def _quoted(lines: list[str], delimiter: str) -> tuple[list[str], int] | None:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    # Two bare quotes can look like one quoted cell that runs over the cells between them.
    if delimiter == "\t" and any("\t" in cell for cell in cells):
        return None
    return cells, reader.line_num


def _read_rows(rows: Iterator[Row], name: str, places: dict[str, int], width: int) -> Reading:
    reading, records = Reading(name), list(rows)
    _warn_of_doubts(records, name, places, width)
    for number, cells in records:
        if len(cells) <= max(places.values()) or any(cell.strip() for cell in cells[width:]):
            reading.reject(number, f"it has {len(cells)} cells, not {width}")
        else:
            _add(reading, number, {key: cells[i] for key, i in places.items()})
    return reading


def _warn_of_doubts(records: list[Row], name: str, places: dict[str, int], width: int) -> None:
    if long := [number for number, cells in records if any("\n" in cell for cell in cells)]:
        advice = "If that is not meant, look for a stray quotation mark."
        log.warning("%s: %d records span lines, from line %d. %s", name, len(long), long[0], advice)
    if "label" not in places and places["source"] != places["target"]:
        for column in range(width):
            if {cells[column].strip() for _, cells in records if len(cells) > column} == {"0", "1"}:
                advice = "If it marks paraphrases, name it with --config.data.columns.label."
                log.warning("%s: column %d holds only 0 and 1. %s", name, column + 1, advice)


def _add(reading: Reading, number: int, fields: dict[str, Any]) -> None:
    given = fields.pop("label", None)
    label: str | float = "" if given is None else str(given).strip().casefold()
    with contextlib.suppress(ValueError):
        label = float(label)
    if label not in _LABEL_VALUES:
        reading.reject(number, f"its label {given!r} is not 0 or 1")
    elif not all(value is None or isinstance(value, str) for value in fields.values()):
        reading.reject(number, "a sentence or a tree is not text")
    else:
        texts = {key: value or "" for key, value in fields.items()}
        reading.add(number, Pair(label=_LABEL_VALUES[label], **texts))
