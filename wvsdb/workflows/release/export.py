"""Write a release as a folder of files."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from wvsdb.errors import InputError
from wvsdb.formats.export import SUFFIXES, WRITERS, OutputTable
from wvsdb.formats.export.hats import write_hats
from wvsdb.formats.export.mrt import MachineReadableTable, write_cds
from wvsdb.formats.export.placing import check_place, whole_or_nothing
from wvsdb.formats.export.table import Batch, spooled
from wvsdb.store import releases
from wvsdb.store.connection import Connection, scalar
from wvsdb.workflows.release import manifest, tables
from wvsdb.workflows.release.figures import Summary

HATS = "hats"
FORMATS = (*WRITERS, HATS)


def export_release(
    conn: Connection,
    name: str,
    folder: Path,
    formats: Sequence[str] = (),
    *,
    light_curves: bool = False,
    features: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> dict[str, int]:
    """Write the release in these formats (default: all), whole or not at all. Gives each table's number of rows.

    `progress` counts the steps: reading a table, and writing it in a format.
    """
    chosen = check_request(folder, formats, overwrite)
    release = releases.read_release(conn, name)
    readers = [tables.catalog, *[tables.features] * features, *[tables.light_curves] * light_curves]
    summary = Summary(release)
    n_rows: dict[str, int] = {}
    fixed_width = []
    with whole_or_nothing(folder, lambda taken: _check_replaceable(taken, overwrite)) as made:
        made.mkdir()
        for number, read in enumerate(readers):
            table = read(conn, release)
            is_catalog = read is tables.catalog
            # HATS is for tables of positions; beside it, the others are plain Parquet.
            wanted = chosen if is_catalog else [each for each in chosen if each != HATS] or ["parquet"]
            batches = _counted(
                summary.gather(table.batches) if is_catalog else table.batches, n_rows, table.name
            )
            with _for_formats(dataclasses.replace(table, batches=batches), len(wanted), made.parent) as table:
                for step, each in enumerate(wanted):
                    progress(number * len(chosen) + step, len(readers) * len(chosen))
                    if each == HATS:
                        n_rows[HATS] = write_hats(table, made / "catalog_hats", f"wvsdb_{name}")
                        continue
                    written = WRITERS[each](table, made / f"{table.name}{SUFFIXES[each]}")
                    if isinstance(written, MachineReadableTable):
                        fixed_width.append(written)
        if fixed_width:
            write_cds(fixed_width, made, [*fixed_width[0].table.notes, _in_brief(release)])
        summary.draw(made / "figures")
        model_file = scalar(
            conn, "SELECT content FROM wvsdb.model_files WHERE model_version = %s", [release.model_version]
        )
        documents = {f"{release.model_version}.model": model_file} | releases.read_files(
            conn, release.release_id
        )
        for file_name, content in documents.items():
            (made / file_name).parent.mkdir(exist_ok=True)
            (made / file_name).write_bytes(content)
        manifest.write_manifest(made, release, n_rows)
    return n_rows


def check_request(folder: Path, formats: Sequence[str], overwrite: bool) -> list[str]:
    """Refuse what can be refused before any work; gives the formats to write."""
    asked = [each.lower() for each in formats] or FORMATS
    if unknown := [each for each in asked if each not in FORMATS]:
        raise InputError(f"There is no format {unknown[0]!r}. Choose from {', '.join(FORMATS)}.")
    check_place(folder, lambda taken: _check_replaceable(taken, overwrite))
    return [each for each in FORMATS if each in asked]


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    """Even `overwrite` replaces only an export, and none to which someone has added a file."""
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new folder.")
    if not any(folder.iterdir()):
        return
    if not overwrite:
        raise InputError(f"{folder} is not empty. Name a new folder, or replace an export with --overwrite.")
    if others := manifest.files_in(folder).keys() - manifest.read_manifest(folder)["files"].keys():
        raise InputError(
            f"{folder} holds {min(others)}, which is not part of the export there. Move it first."
        )


def _for_formats(
    table: OutputTable, n_formats: int, folder: Path
) -> contextlib.AbstractContextManager[OutputTable]:
    """The database is read once, however many formats there are."""
    return spooled(table, folder) if n_formats > 1 else contextlib.nullcontext(table)


def _counted(batches: Iterable[Batch], n_rows: dict[str, int], name: str) -> Iterator[Batch]:
    n_rows[name] = 0
    for batch in batches:
        n_rows[name] += len(batch)
        yield batch


def _in_brief(release: releases.Release) -> str:
    return (
        f"Classes and periods of {release.n_stars:,} stars, found by wvsdb {release.wvsdb_version} with a period "
        f"search and a random forest. The selection and checksums are in {manifest.MANIFEST}, and the credits in "
        "ACKNOWLEDGEMENTS.txt."
    )
