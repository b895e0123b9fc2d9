"""Whole results as files. Rows pass through a temporary file, so memory stays small."""

import dataclasses
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from psycopg import sql

from wvsdb.columns import CATALOG
from wvsdb.formats.export import SUFFIXES, WRITERS, OutputTable
from wvsdb.store.connection import Connection, scalar
from wvsdb.store.releases import read_release
from wvsdb.store.search import ordered_query
from wvsdb.store.streaming import stream_rows
from wvsdb.web.search import DOWNLOAD_FORMATS, form_of, read_search
from wvsdb.web.site import ThisSite
from wvsdb.workflows.query_files import output_table
from wvsdb.workflows.release import tables

CATALOG_COLUMNS = tuple(field.name for field in CATALOG)
_SIMULATED_NOTE = "Rows with the flag simulated_model were classified by a model trained on simulated stars."
_CHUNK_BYTES = 1 << 20

router = APIRouter()


@router.get("/download/{file_format}")
def download_search(site: ThisSite, request: Request, file_format: str) -> Response:
    _check_format(file_format)
    with site.reading() as conn:
        search = read_search(conn, form_of(request))
    names = [*CATALOG_COLUMNS, *["separation_arcsec"] * (search.cone is not None)]
    with site.reading_at_length(site.downloads, "download") as conn:
        if search.cone:
            conn.execute("SET enable_seqscan = off")
        table = catalog_table(conn, ordered_query(search, quoted(names)))
        return _attachment(table, file_format, "wvsdb_search")


@router.get("/releases/download/{file_format}")
def download_release(site: ThisSite, file_format: str, name: str) -> Response:
    _check_format(file_format)
    with site.reading_at_length(site.downloads, "download") as conn:
        return _attachment(tables.catalog(conn, read_release(conn, name)), file_format, "catalog")


def quoted(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def catalog_table(conn: Connection, query: sql.Composed) -> OutputTable:
    is_simulated = scalar(
        conn,
        "SELECT bool_or(simulated) FROM wvsdb.model_promotions JOIN wvsdb.model_versions USING (model_version)",
    )
    return dataclasses.replace(
        output_table(stream_rows(conn, query.as_string(conn))),
        name="catalog",
        title="WISE Variable Star Database: the live catalogue, not a release",
        notes=[_SIMULATED_NOTE] if is_simulated else [],
    )


def written(table: OutputTable, file_format: str) -> BinaryIO:
    """An open file with no name, so that nothing is left if the client goes away."""
    with closing(table), tempfile.TemporaryDirectory(prefix="wvsdb-") as folder:
        WRITERS[file_format](table, Path(folder, "table"))
        return Path(folder, "table").open("rb")


def _check_format(file_format: str) -> None:
    if file_format not in DOWNLOAD_FORMATS:
        raise HTTPException(404, f"There is no such format. Use one of {', '.join(DOWNLOAD_FORMATS)}.")


def _attachment(table: OutputTable, file_format: str, stem: str) -> Response:
    file = written(table, file_format)

    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    headers = {
        "content-disposition": f'attachment; filename="{stem}{SUFFIXES[file_format]}"',
        "content-length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")
