"""A person's answers to a round of review, from a table."""

import math
from dataclasses import dataclass
from pathlib import Path

from wvsdb.formats.table import open_table, roles

MAX_ANSWERS = 100_000


@dataclass(frozen=True, slots=True)
class Answer:
    row: int  # from 1
    source_id: int | None
    name: str | None
    class_code: str | None
    period_days: float | None
    note: str | None


def read_answers(path: Path) -> list[Answer]:
    """The rows that give a class, a period or a note, for a star named by `source_id` or `name`."""
    table = open_table(path)
    id_column, name_column = table.find("sourceid"), table.find(*roles.NAME)
    class_column, period_column = table.find("class", "type"), table.find("perioddays", "period")
    note_column = table.find("note", "notes", "comment")
    if not (id_column or name_column):
        raise table.lacks("star", "source_id or name")
    if not (class_column or period_column):
        raise table.lacks("answer", "class or period_days")
    answers: list[Answer] = []
    n_rows = 0
    for chunk in table.chunks([id_column, name_column, class_column, period_column, note_column]):
        blank: list[str | None] = [None] * chunk.n_rows
        ids, names = (chunk.ids(column) if column else blank for column in (id_column, name_column))
        classes, notes = (chunk.texts(column) if column else blank for column in (class_column, note_column))
        periods = chunk.numbers(period_column).tolist() if period_column else [math.nan] * chunk.n_rows
        for row, (key, name, code, period, note) in enumerate(
            zip(ids, names, classes, periods, notes, strict=True)
        ):
            if id_column and key is not None and not (key.isdecimal() and len(key) < 19):
                raise chunk.error(row, id_column, f"{key!r} is not a source_id.")
            if code is not None or note is not None or not math.isnan(period):
                period_days = None if math.isnan(period) else period
                answers.append(
                    Answer(n_rows + row + 1, int(key) if key else None, name, code, period_days, note)
                )
        n_rows += chunk.n_rows
        if n_rows > MAX_ANSWERS:
            raise table.error(
                f"it has over {MAX_ANSWERS:,} rows. Load a catalogue with `wvsdb labels import`."
            )
    return answers
