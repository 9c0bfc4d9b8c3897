"""Rows as text, in five formats. Users' text stays text in each."""

import csv
import io
import json
import math
import re

from banditproof.model.kinds import Json
from banditproof.version import __version__

Record = dict[str, Json]

_LATEX = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after \\ a bracket or star would be read as its option
    "*": "{*}",
}
_LAST = ("method", "runs", "stderr", "best", "status", "exact")  # whichever rows first have them
_PLAIN_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?")


class Formula(str):
    """LaTeX of our own making, which is not escaped."""


def to_json(records: list[Record], settings: Record) -> str:
    document = {"format": 1, "version": __version__, "settings": settings, "rows": records}
    return json.dumps(document, indent=2, allow_nan=False)


def to_csv(records: list[Record]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _columns(records), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(key, value) for key, value in row.items()} for row in records)
    return text.getvalue().removesuffix("\n")


def _csv_cell(key: str, value: Json) -> Json:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    # A spreadsheet would run such a label as a formula. Our own exact text is left as it is.
    is_ours = key == "exact" or key.startswith("T=")
    if isinstance(value, str) and not is_ours and value.lstrip().startswith(tuple("=+-@")):
        return "'" + value
    return value


def _columns(records: list[Record]) -> list[str]:
    keys = dict.fromkeys(key for record in records for key in record)
    return sorted(keys, key=lambda key: _LAST.index(key) if key in _LAST else -1)


def to_text(records: list[Record], style: str) -> str:
    """Cells that are already text, as a `table`, or in `markdown`, `latex` or `html`."""
    from tabulate import tabulate

    columns = [key for key in _columns(records) if any(row.get(key) for row in records)]
    formulas = [isinstance(row.get("exact"), Formula) for row in records]
    cells = [[" ".join(row.get(key, "").split()) for key in columns] for row in records]
    numeric = [
        all(_PLAIN_NUMBER.fullmatch(x) for x in column if x) for column in zip(*cells, strict=True)
    ]
    layout = {"table": "simple", "markdown": "pipe", "latex": "latex_raw"}.get(style, style)
    return tabulate(
        [
            [
                cell if is_formula and key == "exact" else escaped(cell, style)
                for key, cell in zip(columns, row, strict=True)
            ]
            for row, is_formula in zip(cells, formulas, strict=True)
        ],
        [escaped(key, style) for key in columns],
        layout,
        disable_numparse=True,
        colalign=["right" if is_number else "left" for is_number in numeric],
    )


def escaped(text: str, style: str) -> str:
    if style == "latex":
        return "".join(_LATEX.get(mark, mark) for mark in text)
    if style == "markdown":
        return re.sub(r"([\\`*_|<>&$~]|\](?=[(\[]))", r"\\\1", text)
    return "".join(mark for mark in text if mark.isprintable())


def widened(records: list[Record], keys: list[str], value: str) -> list[Record]:
    """One line for each combination of `keys`, with a column of `value` for each horizon."""
    lines: dict[str, Record] = {}
    for record in records:
        identity = {key: record[key] for key in keys if key in record}
        lines.setdefault(repr(identity), identity)[f"T={record['horizon']}"] = record[value]
    return list(lines.values())


def rounded(number: float | None, low: float | None, high: float | None) -> str:
    """`number` to the digits that its interval supports, and at most 10 decimals."""
    if number is None or low is None or high is None:
        return ""
    if high == low:
        return f"{number:.12g}"
    if 0 < abs(number) < 1e-5 and abs(number) > high - low:
        return f"{number:.{min(9, max(1, int(math.log10(abs(number) / (high - low)))))}e}"
    return f"{number:z.{_decimals(low, high)}f}"


def _decimals(low: float, high: float) -> int:
    places = -math.floor(math.log10(high - low))
    return min(10, max(0, places + (places < 7)))


def accuracy(method: str, number: float | None, low: float | None, high: float | None) -> Record:
    """The cell that says how good a number is."""
    if number is None or low is None or high is None or low == high:
        return {}
    if method == "exact":
        shown = float(rounded(number, low, high))
        error = max(high - shown, shown - low)
        unit = 10.0 ** math.floor(math.log10(error))
        return {"error at most": f"{math.ceil(error / unit) * unit:.0e}"}
    return {"95% interval": f"{rounded(low, low, high)} to {rounded(high, low, high)}"}
