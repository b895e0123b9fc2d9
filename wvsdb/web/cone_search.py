"""IVOA Simple Cone Search 1.03."""

import dataclasses
from xml.sax.saxutils import quoteattr

import pyarrow as pa
from fastapi import APIRouter, Request, Response

from wvsdb.errors import InputError
from wvsdb.formats.export.table import arrow_schema
from wvsdb.formats.export.text import escaped
from wvsdb.store.search import Cone, Search, ordered_query
from wvsdb.web.downloads import CATALOG_COLUMNS, catalog_table, quoted, written
from wvsdb.web.search import MAX_RADIUS_DEG
from wvsdb.web.site import ThisSite
from wvsdb.web.wording import typed_number

PATH = "/scs"
MAX_ROWS = 50_000
_MEDIA_TYPE = "text/xml"
_REQUIRED = {"RA": (-360, 360), "DEC": (-90, 90), "SR": (0, MAX_RADIUS_DEG)}
# The standard predates UCD1+, and clients look for these very words.
_REQUIRED_UCDS = {"name": "ID_MAIN", "ra": "POS_EQ_RA_MAIN", "dec": "POS_EQ_DEC_MAIN"}
_FEWEST = ("name", "ra", "dec", "class", "period_days", "flags")
_USUAL = CATALOG_COLUMNS[: CATALOG_COLUMNS.index("model_version") + 1]
_COLUMNS_BY_VERB = {
    "1": _FEWEST,
    "2": (*_USUAL, "separation_arcsec"),
    "3": (*CATALOG_COLUMNS, "separation_arcsec"),
}

router = APIRouter()


@router.get(PATH)
def cone_search(site: ThisSite, request: Request) -> Response:
    given = {name.upper(): value for name, value in request.query_params.items()}
    ra_deg, dec_deg, radius_deg = (_required(given.get(name, ""), name) for name in _REQUIRED)
    if (names := _COLUMNS_BY_VERB.get(given.get("VERB", "").strip() or "2")) is None:
        raise InputError(f"VERB is {given['VERB'][:40]!r}. Give 1, 2 or 3.")
    asked_rows = typed_number(given.get("MAXREC", ""), "MAXREC", 0, 1e19)
    limit = MAX_ROWS if asked_rows is None else min(int(asked_rows), MAX_ROWS)

    search = Search(cone=Cone(ra_deg, dec_deg, radius_deg * 3600))
    with site.reading() as conn:
        table = catalog_table(conn, ordered_query(search, quoted(names), limit=limit + 1))
        rows = pa.Table.from_batches(table.batches, arrow_schema(table.columns))
    overflows = len(rows) > limit
    # A client of version 1.03 knows of no overflow, and would take a part for the whole.
    if overflows and limit != asked_rows:
        raise InputError(
            f"The cone holds more than {MAX_ROWS:,} sources. Use a smaller SR, or MAXREC={MAX_ROWS} for the nearest."
        )
    columns = [
        dataclasses.replace(
            column, ucd=_REQUIRED_UCDS.get(column.name, column.ucd.removesuffix(";meta.main"))
        )
        for column in table.columns
    ]
    batches = [batch for batch in rows[:limit].to_batches() if len(batch)]
    with written(dataclasses.replace(table, columns=columns, batches=batches), "votable") as file:
        document = file.read()
    if overflows:
        document = document.replace(b"</TABLE>", b'</TABLE>\n<INFO name="QUERY_STATUS" value="OVERFLOW"/>')
    return Response(document, media_type=_MEDIA_TYPE)


def error_response(message: str) -> Response:
    """With status 200: clients read the message only from a reply that succeeded."""
    document = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">\n'
        f'<INFO ID="Error" name="Error" value={quoteattr(escaped(message, to_ascii=False))}/>\n'
        "<RESOURCE/>\n</VOTABLE>\n"
    )
    return Response(document, media_type=_MEDIA_TYPE)


def _required(text: str, name: str) -> float:
    if (value := typed_number(text, name, *_REQUIRED[name])) is None:
        raise InputError(
            f"{name} is missing. Give RA, DEC and SR in degrees, as in {PATH}?RA=150&DEC=40&SR=0.1"
        )
    return value
