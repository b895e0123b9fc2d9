"""Rows go to standard output; messages and progress go to standard error."""

import csv
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from enum import StrEnum
from typing import Any

from wvsdb.cells import cell_text, spreadsheet_text
from wvsdb.columns import distinct_names

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_AS_THEY_ARE = frozenset({float, int, type(None)})
_TABLE_DIGITS = {"ra": 10, "dec": 9, "epoch_bjd": 12, "bjd": 13, "mjd": 13, "time": 10}


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def tell(message: str) -> None:
    """Print a message. Names in it come from files, so they may not steer the terminal."""
    sys.stdout.flush()  # so that a log of both streams has them in order
    print(_CONTROL_CHARACTERS.sub("?", message), file=sys.stderr)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], output_format: Format) -> None:
    """Print rows. CSV and JSON are streamed and keep every digit; a table is rounded for reading."""
    if output_format is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, columns))
        writer.writerows(map(_csv_cells, rows))
    elif output_format is Format.JSON:
        keys = distinct_names(columns)
        separator = "["
        for row in rows:
            record = dict(zip(keys, map(_json_value, row), strict=True))
            sys.stdout.write(f"{separator}\n{json.dumps(record, default=str)}")
            separator = ","
        print("[]" if separator == "[" else "\n]")
    else:
        _print_table(columns, list(rows))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """A progress bar, and the function that sets it to (done, total). Silent unless on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _csv_cells(row: Sequence[Any]) -> list[Any]:
    """Most cells are numbers or NULL, which the csv module writes alike, and several times sooner."""
    return [
        value if type(value) in _AS_THEY_ARE and value == value else spreadsheet_text(value) for value in row
    ]


def _print_table(columns: Sequence[str], rows: list[Sequence[Any]]) -> None:
    cells = [[_table_cell(name, value) for name, value in zip(columns, row, strict=True)] for row in rows]
    widths = [max([len(name), *(len(row[i]) for row in cells)]) for i, name in enumerate(columns)]
    kinds = [{type(row[i]) for row in rows if row[i] is not None} for i in range(len(columns))]
    numeric = [bool(found) and found <= {int, float, Decimal} for found in kinds]
    for line in (columns, ["-" * width for width in widths], *cells):
        layout = zip(line, widths, numeric, strict=True)
        print(
            "  ".join(
                text.rjust(width) if right else text.ljust(width) for text, width, right in layout
            ).rstrip()
        )


def _table_cell(column: str, value: Any) -> str:
    if isinstance(value, float) and math.isfinite(value):
        if column.startswith(("p_", "probab", "model_probab", "label_probab")):
            return f"{value:.3f}"
        is_rough = column.startswith(("anomaly", "amplitude")) or "_err" in column
        digits = _TABLE_DIGITS.get(column, 3 if is_rough else 5 if column.endswith("mag") else 8)
        return f"{value:.{digits}g}"
    return _CONTROL_CHARACTERS.sub("?", cell_text(value))


def _json_value(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return int(value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return [_json_value(each) for each in value] if isinstance(value, list | tuple) else value
