"""CSV manifests: a row for each recording, with its path, its emitter and any other columns."""

import csv
import re
from pathlib import Path

from ..errors import InputError, blaming

Selectors = dict[str, list[str]]


def split_selectors(location: str) -> tuple[Path, Selectors]:
    """`set.csv:receiver=1,day=2,day=3` keeps receiver 1 on days 2 and 3."""
    match = re.fullmatch(r"(.*\.csv):(.*)", location, re.IGNORECASE)
    if not match or Path(location).exists():
        return Path(location), {}
    selectors: Selectors = {}
    for term in match[2].split(","):
        column, equals, value = term.partition("=")
        if not equals:
            raise InputError(f"{location}: write each selector as column=value, not {term!r}")
        selectors.setdefault(column.strip().lower(), []).append(value.strip())
    return Path(match[1]), selectors


def _same(cell: str, wanted: str) -> bool:
    """Spreadsheets turn 1 into 1.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell) == wanted or cell == wanted


def _rows(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, which is the first line with a `path` column, and the numbered rows below."""
    with blaming(path, "is not a CSV file in UTF-8", UnicodeError, csv.Error):
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        for top, line in enumerate(lines[:50]):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                header = [cell.strip().lower() for cell in cells]
                if "path" in header:
                    table = csv.reader(lines[top + 1 :], delimiter=delimiter, skipinitialspace=True)
                    return header, [(top + 1 + table.line_num, row) for row in table]
    raise InputError(f"{path}: a manifest needs a header row with the columns path and emitter")


def read_manifest(path: Path, selectors: Selectors) -> list[tuple[Path, str | None]]:
    header, rows = _rows(path)
    for column in ("path", "emitter", *selectors):
        if header.count(column) > 1:
            raise InputError(f"{path}: has two columns named {column!r}")
    if missing := [column for column in selectors if column not in header]:
        raise InputError(f"{path}: has no column {missing[0]!r}, only {', '.join(header)}")
    chosen: dict[Path, str | None] = {}
    for line, cells in rows:
        row = dict(zip(header, (cell.strip() for cell in cells), strict=False))
        if not any(row.values()) or [cell.strip().lower() for cell in cells] == header:
            continue
        if not all(
            any(_same(row.get(column, ""), value) for value in values)
            for column, values in selectors.items()
        ):
            continue
        member = path.parent / row.get("path", "").replace("\\", "/")
        if not row.get("path") or not (member.exists() or Path(f"{member}.sigmf-meta").exists()):
            raise InputError(f"{path}, line {line}: there is no recording {row.get('path', '')!r}")
        label = row.get("emitter") or None
        if chosen.setdefault(member, label) != label:
            raise InputError(f"{path}, line {line}: {row['path']} is listed under two emitters")
    if not chosen:
        raise InputError(f"{path}: no row matches" if selectors else f"{path}: lists no recordings")
    return list(chosen.items())
