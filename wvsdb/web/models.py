"""Models with their reports, and releases."""

import mimetypes

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from wvsdb.store import models, releases
from wvsdb.store.connection import fetcher
from wvsdb.store.reading import read_model
from wvsdb.web.search import DOWNLOAD_FORMATS
from wvsdb.web.site import ThisSite

# A report is one file, with its style and images in it.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
)
_REPORT_INPUTS = """SELECT (SELECT max(label_id) FROM wvsdb.labels),
    (SELECT max(classification_id) FROM wvsdb.classifications), (SELECT max(file_id) FROM wvsdb.ingested_files)"""
_DOCUMENTS = """SELECT release_id, array_agg(file_name ORDER BY file_name) FROM wvsdb.release_files
    WHERE file_name ~ '[.](html|json|txt)$' GROUP BY release_id"""

router = APIRouter()


@router.get("/models")
def model_list(site: ThisSite) -> Response:
    with site.reading() as conn:
        rows = [dict(zip(models.LISTING_COLUMNS, row, strict=True)) for row in models.listing(conn)]
    return site.page("models", models=rows[::-1])


@router.get("/models/report")
def report(site: ThisSite, name: str) -> Response:
    """The page of `wvsdb evaluate`. A model's is kept until labels, photometry or classes change."""
    from wvsdb.report.page import PAGE_NAME
    from wvsdb.workflows.evaluate import evaluate

    with site.reading() as conn:
        name, state = models.find(conn, name), conn.execute(_REPORT_INPUTS).fetchall()
    kept = site.kept_reports.get(name)
    if kept is None or kept[0] != state:
        with site.reading_at_length(site.reports, "report") as conn:
            kept = state, evaluate(conn, read_model(fetcher(conn), name))[1][PAGE_NAME]
        site.kept_reports[name] = kept
    return HTMLResponse(kept[1], headers={"content-security-policy": _REPORT_POLICY})


@router.get("/releases")
def release_list(site: ThisSite) -> Response:
    with site.reading() as conn:
        listed, documents = releases.list_releases(conn), dict(conn.execute(_DOCUMENTS).fetchall())
    return site.page("releases", releases=listed[::-1], documents=documents, formats=DOWNLOAD_FORMATS)


@router.get("/releases/file")
def release_file(site: ThisSite, name: str, path: str) -> Response:
    """A document that the release froze."""
    with site.reading() as conn:
        files = releases.read_files(conn, releases.read_release(conn, name))
    if path not in files:
        raise HTTPException(404, f"This release has no such file. It has {', '.join(files)}.")
    media_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return Response(files[path], headers={"content-security-policy": _REPORT_POLICY}, media_type=media_type)
