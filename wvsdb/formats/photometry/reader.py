"""Read a file of photometry, in batches or whole."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wvsdb.formats.folders import find_files, stem
from wvsdb.formats.photometry.batching import TooManyRowsError, batches_by_label, batches_by_position
from wvsdb.formats.photometry.blends import find_blend
from wvsdb.formats.photometry.catalogue import CatalogueEntry, is_catalogue, read_entries
from wvsdb.formats.photometry.identity import choose_identity, identity_columns
from wvsdb.formats.photometry.joining import join_files, join_twins
from wvsdb.formats.photometry.layout import Layout, find_layout
from wvsdb.formats.photometry.rows import EARLIEST_TRUE_MJD, Converter, Rows
from wvsdb.formats.photometry.stacking import STACK_FILES, Stacked, read_stacked
from wvsdb.formats.photometry.stars import StarMaker
from wvsdb.formats.photometry.wise import NEOWISE_START_MJD
from wvsdb.formats.sources import SourceTable, read_sources
from wvsdb.formats.table import Chunk, Table, open_table
from wvsdb.formats.table.times import find_time
from wvsdb.science.arrays import Floats
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, LightCurve
from wvsdb.science.lightcurve.loads import merge_curves

FilePath = str | os.PathLike[str]
_YEARS = (1850, 2100)
_NO_MATCH = "uploaded target with no match"


class PhotometryFile:
    """An opened file. `n_rows`, `set_aside`, `notes` and `entries` are filled in by `batches`."""

    def __init__(self, table: Table, sources: SourceTable | None, survey: str | None) -> None:
        self.path = table.path
        self._table, self._sources, self._survey = table, sources, survey
        self._layout = None if is_catalogue(table) and find_time(table) is None else find_layout(table)
        self._id_key = sources.id_key if sources else None
        self.kind = _describe(self._layout)
        self.n_rows = 0
        self.set_aside: Counter[str] = Counter()
        self.notes: list[str] = []
        self.entries: list[CatalogueEntry] = []
        self._time_range = (np.inf, -np.inf)
        self._stacked: Stacked | None = None

    @staticmethod
    def read_ahead(files: Sequence["PhotometryFile"]) -> None:
        """Convert small files of WISE exposures together, which makes their `batches` several times quicker."""
        alike: dict[tuple[object, ...], list[PhotometryFile]] = {}
        for file in files:
            if file._layout and file._table.is_small:
                alike.setdefault((file._id_key, *file._table.columns), []).append(file)
        for same in alike.values():
            if len(same) > 1:
                tables = [file._table for file in same]
                for index, stacked in read_stacked(tables, same[0]._id_key):
                    same[index]._stacked = stacked

    @property
    def messages(self) -> list[str]:
        """The notes, and what was set aside, for the user."""
        set_aside = [
            f"Set aside {count:,} of {self.n_rows:,} rows: {reason}."
            for reason, count in self.set_aside.items()
        ]
        return [*self.notes, *set_aside, *([] if self.n_rows else ["It holds no rows."])]

    def batches(self) -> Iterator[list[LightCurve]]:
        """Stars, about 500,000 exposures at a time, before frames are merged or cuts applied.

        Damage late in a file raises `InputError` after earlier batches have been given. A star comes
        twice only in a large file that begins in the order of its ids and later returns to one.
        """
        self.n_rows, self.set_aside, self.notes = 0, Counter(), []
        if self._layout is None:
            self.entries, n_unmatched = read_entries(self._table)
            self.n_rows = len(self.entries) + n_unmatched
            self.set_aside += Counter({_NO_MATCH: n_unmatched})
        else:
            try:
                yield from self._curves(self._layout)
            except TooManyRowsError:
                raise self._table.error(
                    f"a star has more than {MAX_EXPOSURES:,} exposures. If these are several stars, "
                    "add an object_id column; if it is one, bin it."
                ) from None
        stated = self._table.keywords.get("rowsretrieved", "")
        if stated.isdecimal() and int(stated) > self.n_rows:
            self.notes.append(
                f"Its header says {stated} rows but it holds {self.n_rows}: it was trimmed or cut short."
            )

    def _curves(self, layout: Layout) -> Iterator[list[LightCurve]]:
        if stacked := self._stacked:
            maker = StarMaker(stacked.converter, self._sources, stem(self.path))
            self.n_rows, self._time_range, self._stacked = stacked.n_rows, stacked.time_range, None
            yield maker.curves(stacked.stars, is_whole_file=True)
            self._report(layout, maker)
            return
        table, id_key = self._table, self._id_key
        chunks = table.chunks([*layout.columns, *identity_columns(table, id_key)])
        if (first := next(chunks, None)) is None:
            return
        first_mjd = layout.time.mjd(first)
        if not table.has_header and not (first_mjd > EARLIEST_TRUE_MJD).any():
            raise table.lacks("time", "mjd, jd, hjd, bjd or time")
        identity = choose_identity(table, first, first_mjd, id_key)
        converter = Converter(layout, identity, self._survey, self.set_aside)
        rows = itertools.chain(
            [self._convert(converter, first, first_mjd)],
            (self._convert(converter, chunk, layout.time.mjd(chunk)) for chunk in chunks),
        )
        maker = StarMaker(converter, self._sources, stem(self.path))
        for batch in (
            batches_by_position(rows, self.set_aside) if identity.by_position else batches_by_label(rows)
        ):
            if batch.rows.size:
                if not identity.by_position and (blend := find_blend(batch.rows, converter)):
                    raise table.error(blend)
                yield maker.curves(maker.stars(batch.rows, batch.star), batch.is_whole_file)

        if self.set_aside.total() == self.n_rows > self.set_aside[_NO_MATCH]:
            reasons = ", ".join(f"{count:,} with {reason}" for reason, count in self.set_aside.items())
            raise table.error(f"no row can be used ({reasons}). Times must be MJD, JD or ISO dates.")
        self._report(layout, maker)

    def _convert(self, converter: Converter, chunk: Chunk, mjd: Floats) -> Rows:
        self.n_rows += chunk.n_rows
        rows = converter.convert(chunk, mjd)
        if rows.size:
            kept = rows.exposures["mjd"]
            self._time_range = min(self._time_range[0], kept.min()), max(self._time_range[1], kept.max())
        return rows

    def _report(self, layout: Layout, maker: StarMaker) -> None:
        earliest, latest = self._time_range
        if layout.time.is_unitless and _YEARS[0] <= earliest <= latest <= _YEARS[1]:
            raise self._table.error(
                f"the times in column {layout.time.time.name!r} run from {earliest:.2f} to {latest:.2f}, so they "
                "may be years. Give MJD, JD or ISO dates; if they are days, name the column `time (d)`."
            )
        if layout.wise.is_single_exposure and layout.is_wise_pair and earliest <= latest:
            missions = ["WISE"] * int(earliest < NEOWISE_START_MJD) + ["NEOWISE"] * int(
                latest >= NEOWISE_START_MJD
            )
            self.kind = self.kind if layout.wise.is_mep else f"{' and '.join(missions)} single exposures"
        if not self._table.has_header:
            self.notes.append("It has no header, so its columns were read as time, magnitude and error.")
        if 0 <= latest < EARLIEST_TRUE_MJD:
            self.notes.append("Its times are not MJDs. They were read as days from the file's own zero.")
        if maker.found_wise_cadence:
            self.notes.append("It names no band, but has WISE's cadence, so it was read as W1.")
        if maker.unlisted and self._sources:
            examples = ", ".join(sorted(maker.unlisted)[:3])
            self.notes.append(
                f"{self._sources.path} does not list {len(maker.unlisted):,} of its stars ({examples})."
            )


def read_photometry(
    path: FilePath, sources: SourceTable | None = None, *, survey: str | None = None
) -> PhotometryFile:
    """Open photometry or a WISE source catalogue. Any other file raises `InputError`, saying what it is.

    `survey` names the survey of rows that are not WISE's and whose table has no survey column.
    """
    return PhotometryFile(open_table(path), sources, survey)


def read(
    path: FilePath, sources: SourceTable | FilePath | None = None, survey: str | None = None
) -> list[LightCurve]:
    """Every star of a file, or of each table in a folder, with each exposure once and in time order.

    `sources` is a table of names and positions for photometry keyed by object id.
    """
    if sources is not None and not isinstance(sources, SourceTable):
        sources = read_sources(sources)
    files = find_files([path], leave_out=sources.path if sources else None)
    by_file: dict[Path, list[LightCurve]] = {}
    for start in range(0, len(files), STACK_FILES):
        opened = [
            read_photometry(file, sources, survey=survey) for file in files[start : start + STACK_FILES]
        ]
        PhotometryFile.read_ahead(opened)
        by_file |= {file.path: whole_stars(file) for file in opened}
    return join_files(by_file, sources)


def whole_stars(file: PhotometryFile) -> list[LightCurve]:
    """Join a file's batches, and merge each star's exposures as the database does."""
    parts: dict[str | int, list[LightCurve]] = {}
    for number, curve in enumerate(itertools.chain.from_iterable(file.batches())):
        parts.setdefault(curve.object_id or number, []).append(curve)
    return join_twins([merge_curves(same, "keep both") for same in parts.values()], file.path)


def _describe(layout: Layout | None) -> str:
    if layout is None:
        return "WISE source catalogue"
    if not layout.is_wise_pair:
        return "photometry table"
    if layout.wise.is_mep and not layout.wise.is_single_exposure:
        return "AllWISE multi-epoch photometry"
    return "WISE photometry"
