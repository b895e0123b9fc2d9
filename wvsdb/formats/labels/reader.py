"""Read a table of types as labels."""

import functools
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wvsdb.formats.labels.catalogues import CATALOGUES, VSX, Catalogue
from wvsdb.formats.labels.native import open_label_table
from wvsdb.formats.labels.types import UNCERTAIN, Meaning, Vocabulary
from wvsdb.formats.sources import optional_positions, refuse_too_many
from wvsdb.formats.table import Chunk, Column, Table, roles
from wvsdb.formats.table.positions import find_position, require_position

_DAYS_PER_UNIT = {"": 1.0, "d": 1.0, "day": 1.0, "days": 1.0, "h": 1 / 24, "hr": 1 / 24, "hours": 1 / 24}
_DAYS_PER_UNIT |= {"min": 1 / 1440, "minutes": 1 / 1440, "s": 1 / 86_400, "yr": 365.25}
_RRAB_MEDIAN_DAYS = (0.45, 0.7)
_MIN_RRAB_TO_CHECK = 20


class Label(NamedTuple):
    object_id: str | None  # the table's id for the star, or its name if it has no id column
    name: str | None
    ra: float | None
    dec: float | None
    type: str  # as written
    meaning: Meaning
    period_days: float | None
    note: str | None


@dataclass
class LabelFile:
    """An opened table. The counts are filled in by `labels`."""

    table: Table
    catalogue: Catalogue | None  # None for a user's own table
    n_rows: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)

    def labels(self, vocabulary: Vocabulary) -> Iterator[Label]:
        table, catalogue = self.table, self.catalogue
        kind, period = table.find(*roles.TYPE), table.find(*roles.PERIOD)
        if kind is None:
            raise table.lacks("type", "type or class")
        ids = [column for key in (catalogue.name_keys if catalogue else ()) if (column := table.find(key))]
        ids = ids or [column for column in [table.find("catalinanumber", *roles.ID_OR_NAME)] if column]
        name = None if catalogue else table.find(*roles.NAME)
        is_unplaced = ids and not table.has(*roles.RA, *roles.DEC)
        position = find_position(table) if is_unplaced else require_position(table)
        if period and _unit(period) not in _DAYS_PER_UNIT:
            raise table.error(f"its periods are in {period.unit!r}. Give them in days.")
        flags = [column for key in ("lperiod", "uperiod", "nperiod") if (column := table.find(key))]
        suspected = table.find("v") if catalogue is VSX else None
        note = table.find("labelsource", "reference", "note", "comment")
        meaning_of = functools.cache(functools.partial(self._meaning, vocabulary))

        for chunk in table.chunks([kind, period, *ids, name, *(position or ()), *flags, suspected, note]):
            refuse_too_many(table, chunk)
            self.n_rows += chunk.n_rows
            types = chunk.names(kind) if chunk.is_text(kind) else chunk.ids(kind)
            periods = _periods_days(chunk, period, flags)
            self._check_codes(types, periods)
            rows = zip(
                _joined_ids(chunk, ids),
                chunk.ids(None if name in ids else name),
                *optional_positions(chunk, position),
                types,
                chunk.ids(suspected),
                periods,
                chunk.texts(note) if note else [None] * chunk.n_rows,
                strict=True,
            )
            for object_id, star, ra, dec, text, flag, days, remark in rows:
                if text is None:
                    self.set_aside["no type"] += 1
                elif ra is None and object_id is None and star is None:
                    self.set_aside["no position, id or name"] += 1
                else:
                    meaning = meaning_of(text, flag not in (None, "0"))
                    yield Label(object_id or star, star, ra, dec, text, meaning, days, remark)

    def _meaning(self, vocabulary: Vocabulary, text: str, is_suspected: bool) -> Meaning:
        if self.catalogue and not vocabulary.knows(text):
            text = self.catalogue.type_of_code.get(text, text)
        alternatives = bool(self.catalogue and self.catalogue.slash_lists_alternatives)
        meaning = vocabulary.meaning(text, slash_lists_alternatives=alternatives)
        return (
            Meaning(meaning.class_code, meaning.doubt or UNCERTAIN, meaning.allowed)
            if is_suspected
            else meaning
        )

    def _check_codes(self, types: list[str | None], periods: list[float | None]) -> None:
        """Catalina's northern and southern tables number their types differently. RRab periods tell."""
        codes = self.catalogue.type_of_code if self.catalogue else {}
        rrab = [
            days
            for text, days in zip(types, periods, strict=True)
            if days and codes.get(text or "", "").upper() == "RRAB"
        ]
        if (
            len(rrab) >= _MIN_RRAB_TO_CHECK
            and not _RRAB_MEDIAN_DAYS[0] < np.median(rrab) < _RRAB_MEDIAN_DAYS[1]
        ):
            raise self.table.error(
                f"the stars whose code should mean RRab have a median period of {np.median(rrab):.2f} d, so its "
                "codes are another catalogue's. Import it as a table of your own, with --map CODE=CLASS."
            )


def read_labels(path: str | os.PathLike[str], catalogue: Catalogue | None = None) -> LabelFile:
    """Open a file. Unless `catalogue` is given, a public one is recognised by its layout or columns."""
    table = open_label_table(Path(path))
    recognised = (entry for entry in CATALOGUES.values() if all(map(table.has, entry.marks)))
    return LabelFile(table, catalogue or next(recognised, None))


def _joined_ids(chunk: Chunk, columns: list[Column]) -> list[str | None]:
    """With single spaces, since the GCVS pads its names to align them."""
    if not columns:
        return [None] * chunk.n_rows
    parts = zip(*(chunk.ids(column) for column in columns), strict=True)
    return [" ".join(".".join(filter(None, each)).split()) or None for each in parts]


def _unit(period: Column) -> str:
    return period.unit or roles.PERIOD_UNITS.get(period.key, "")


def _periods_days(chunk: Chunk, column: Column | None, flags: list[Column]) -> list[float | None]:
    """None where there is none, or only a limit, a mean cycle or a multiple of the true one."""
    if column is None:
        return [None] * chunk.n_rows
    days = (chunk.numbers(column) * _DAYS_PER_UNIT[_unit(column)]).tolist()
    for flag in flags:
        days = [
            math.nan if text and re.search("[<>()*/]", text) else each
            for each, text in zip(days, chunk.texts(flag), strict=True)
        ]
    return [each if 0 < each < math.inf else None for each in days]
