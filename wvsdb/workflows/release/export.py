"""Write a release as a folder of files."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

from wvsdb.errors import InputError
from wvsdb.formats.export import SUFFIXES, WRITERS
from wvsdb.formats.export.hats import write_hats
from wvsdb.formats.export.mrt import write_cds, write_mrt
from wvsdb.formats.export.placing import check_place, whole_or_nothing
from wvsdb.formats.export.table import spooled
from wvsdb.store import releases
from wvsdb.store.connection import Connection
from wvsdb.workflows.release import manifest, tables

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

    `progress` counts the tables written, in each format.
    """
    chosen = check_request(folder, formats, overwrite)
    release = releases.read_release(conn, name)
    # HATS is for tables of positions; beside it alone, the others are plain Parquet.
    plain = [each for each in chosen if each != HATS] or ["parquet"]
    plan = [
        (tables.catalog, chosen),
        *[(tables.features, plain)] * features,
        *[(tables.light_curves, plain)] * light_curves,
    ]
    steps, n_steps = itertools.count(), sum(len(wanted) for _, wanted in plan)
    n_rows, fixed_width = {}, []
    with whole_or_nothing(folder, lambda taken: _check_replaceable(taken, overwrite)) as made:
        made.mkdir()
        progress(next(steps), n_steps)
        for read, wanted in plan:
            with spooled(read(conn, release), made.parent) as table:
                n_rows[table.name] = table.n_rows
                for each in wanted:
                    if each == HATS:
                        n_rows[HATS] = write_hats(table, made / "catalog_hats", f"wvsdb_{name}")
                    elif each == "mrt":
                        fixed_width.append(write_mrt(table, made / f"{table.name}{SUFFIXES[each]}"))
                    else:
                        WRITERS[each](table, made / f"{table.name}{SUFFIXES[each]}")
                    progress(next(steps), n_steps)
        if fixed_width:
            write_cds(fixed_width, made, [*fixed_width[0].table.notes, _in_brief(release)])
        for file_name, content in releases.read_files(conn, release).items():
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


def holds_export(folder: Path, name: str) -> bool:
    return (folder / manifest.MANIFEST).is_file() and manifest.read_manifest(folder)["release"] == name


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


def _in_brief(release: releases.Release) -> str:
    return (
        f"Classes and periods of {release.n_stars:,} stars, found by wvsdb {release.wvsdb_version} with a period "
        f"search and a random forest. The selection and checksums are in {manifest.MANIFEST}, and the credits in "
        "ACKNOWLEDGEMENTS.txt."
    )
