"""Bring labels into the database, from a file or from VizieR."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

from wvsdb.errors import InputError
from wvsdb.formats.labels.catalogues import MATCH_RADIUS_ARCSEC, catalogue_named
from wvsdb.formats.labels.reader import LabelFile, read_labels
from wvsdb.formats.labels.types import AMBIGUOUS, Vocabulary
from wvsdb.store import files, labels
from wvsdb.store.connection import Connection

MAX_RADIUS_ARCSEC = 30.0


@dataclass(slots=True)
class LabelReport:
    origin: str
    n_rows: int = 0
    n_added: int = 0
    n_superseding: int = 0  # of those added
    n_matched: int = 0  # of all the origin's labels, those that have a source by now
    set_aside: Counter[str] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)
    unmapped: Counter[str] = field(default_factory=Counter)  # types that map to no class


def import_labels(
    conn: Connection,
    path: Path,
    *,
    catalogue: str | None = None,
    origin: str | None = None,
    credit: str | None = None,
    radius_arcsec: float | None = None,
    dataset: str | None = None,
    own_types: Mapping[str, str] | None = None,
) -> LabelReport:
    """Add a file's labels, all or none. Importing it again adds only what has changed.

    A user's own table has its folder and name as its origin, and its folder as the data set of its ids.
    `own_types` maps types to class codes, ahead of the built-in mapping.
    """
    file = read_labels(path, catalogue_named(catalogue) if catalogue else None)
    known, folder = file.catalogue, path.absolute().parent.resolve()
    record = labels.LabelImport(
        origin=origin or (known.origin if known else _printable(Path(folder.name, path.name))),
        credit=credit or (known.credit if known else None),
        path=_printable(path.resolve()),
        sha256=files.checksum(path),
        radius_arcsec=_radius(radius_arcsec, known.radius_arcsec if known else MATCH_RADIUS_ARCSEC),
        dataset=dataset or (None if known else _printable(folder)),
    )
    return _store(conn, record, [file], Vocabulary(labels.class_parents(conn), own_types))


def fetch_labels(
    conn: Connection,
    catalogue: str,
    *,
    tap_url: str | None = None,
    radius_arcsec: float | None = None,
    own_types: Mapping[str, str] | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> LabelReport:
    """Download a public catalogue from VizieR, and import it once all of it has come."""
    from wvsdb.archives import vizier

    known, url = catalogue_named(catalogue), tap_url or vizier.TAP_URL
    radius_arcsec = _radius(radius_arcsec, known.radius_arcsec)
    record = labels.LabelImport(
        known.origin, known.credit, f"{url} {known.vizier_table}", None, radius_arcsec, None
    )
    vocabulary = Vocabulary(labels.class_parents(conn), own_types)
    with tempfile.TemporaryDirectory(prefix="wvsdb-") as folder:
        pages = vizier.download(known, Path(folder), url, on_progress)
        return _store(conn, record, (read_labels(page, known) for page in pages), vocabulary)


def _store(
    conn: Connection, record: labels.LabelImport, tables: Iterable[LabelFile], vocabulary: Vocabulary
) -> LabelReport:
    report = LabelReport(record.origin)

    def rows() -> Iterator[tuple[Any, ...]]:
        for file in tables:
            for object_id, name, ra, dec, text, meaning, period_days, note in file.labels(vocabulary):
                if meaning.doubt:
                    report.doubts[meaning.doubt] += 1
                if meaning.class_code is None and meaning.doubt != AMBIGUOUS:
                    report.unmapped[text] += 1
                allowed = None if meaning.allowed is None else list(meaning.allowed)
                yield (
                    object_id,
                    name,
                    ra,
                    dec,
                    text,
                    meaning.class_code,
                    meaning.doubt,
                    allowed,
                    period_days,
                    note,
                )
            report.n_rows += file.n_rows
            report.set_aside += file.set_aside

    try:
        report.n_added, report.n_superseding = labels.add_labels(conn, record, rows())
    except psycopg.DataError as error:
        raise InputError(f"{record.path}: it holds text that PostgreSQL cannot store ({error}).") from error
    report.n_matched = labels.count_matched(conn, record.origin)
    return report


def _radius(asked_arcsec: float | None, usual_arcsec: float) -> float:
    if asked_arcsec is not None and not 0 < asked_arcsec <= MAX_RADIUS_ARCSEC:
        raise InputError(
            f"The match radius must be above 0 and at most {MAX_RADIUS_ARCSEC:g} arcsec, not {asked_arcsec:g}."
        )
    return asked_arcsec or usual_arcsec


def _printable(path: Path) -> str:
    return os.fspath(path).encode(errors="backslashreplace").decode()
