"""The search page: from a form to a `Search`, and its rows."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import cast, get_args
from urllib.parse import urlencode

import psycopg
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.science.classes import UNKNOWN, top_level
from wvsdb.store import search as store
from wvsdb.store.connection import Connection
from wvsdb.store.models import read_classes
from wvsdb.store.search import Cone, Order, Search
from wvsdb.web.site import ThisSite
from wvsdb.web.wording import typed_number

MAX_RADIUS_DEG = 30
DEFAULT_RADIUS_ARCSEC = 60
DOWNLOAD_FORMATS = {"csv": "CSV", "fits": "FITS", "votable": "VOTable", "parquet": "Parquet", "ecsv": "ECSV"}
_FIELDS = ("q", "radius", "unit", "class", "pmin", "pmax", "verdict", "probmin", "probmax", "sort")
_ARCSEC_PER_UNIT = {"arcsec": 1, "arcmin": 60, "deg": 3600}
_VERDICTS = ("secure", "ambiguous", "none")
_N_SUGGESTIONS = 30

router = APIRouter()


@router.get("/")
def search_page(site: ThisSite, request: Request) -> Response:
    form, after = form_of(request), request.query_params.get("after", "")
    search, problem, status, has_more = None, None, 200, False
    rows: list[Row] = []
    suggestions: list[Row] = []
    with site.reading() as conn:
        try:
            search = read_search(conn, form)
            rows, has_more = store.read_page(conn, search, _place(after))
        except InputError as error:
            problem, status = str(error), 400
        if search and search.source_ids == ():
            suggestions = store.names_starting(conn, form["q"], _N_SUGGESTIONS)
        elif search and search.source_ids and len(rows) == 1 and not after:
            return RedirectResponse(f"/star/{rows[0]['source_id']}", 303)
        classes = read_classes(conn)

    def link(path: str = "/", **changes: str) -> str:
        return f"{path}?{urlencode({name: value for name, value in (form | changes).items() if value})}"

    return site.page(
        "search",
        status,
        form=form,
        search=search,
        is_unfiltered=search == Search(),
        rows=rows,
        problem=problem,
        suggestions=suggestions,
        classes=classes,
        link=link,
        is_first_page=not after,
        next_place=search and has_more and f"{rows[-1][search.sort_column]!r},{rows[-1]['source_id']}",
        units=_ARCSEC_PER_UNIT,
        verdicts=_VERDICTS,
        formats=DOWNLOAD_FORMATS,
    )


def form_of(request: Request) -> dict[str, str]:
    return {name: request.query_params.get(name, "").strip() for name in _FIELDS}


def read_search(conn: Connection, form: Mapping[str, str]) -> Search:
    if any("\0" in value for value in form.values()):
        raise InputError("The search holds a NUL character. Type it again.")
    class_code, subclass = _class_and_subclass(conn, form["class"])
    shortest, longest = _range(form["pmin"], form["pmax"], "period", 1e6)
    least, most = _range(form["probmin"], form["probmax"], "probability", 1)
    search = Search(
        class_code=class_code,
        subclass=subclass,
        min_period_days=shortest,
        max_period_days=longest,
        min_probability=least,
        max_probability=most,
        verdict=_choice(form["verdict"], "verdict", _VERDICTS),
        order=cast(Order, _choice(form["sort"], "sort", get_args(Order)) or "source"),
    )
    if search.order == "-probability" and not class_code:
        search = replace(search, order="source")  # only a class's probabilities are indexed in order
    unit = _choice(form["unit"], "unit", tuple(_ARCSEC_PER_UNIT)) or "arcsec"
    scale = _ARCSEC_PER_UNIT[unit]
    radius = typed_number(form["radius"], f"The radius in {unit}", 0, MAX_RADIUS_DEG * 3600 / scale)
    if not form["q"]:
        if radius is not None:
            raise InputError("A radius needs a centre. Give a name or a position, or clear the radius.")
        return search
    return _around(conn, search, form["q"], None if radius is None else radius * scale)


def _around(conn: Connection, search: Search, text: str, radius_arcsec: float | None) -> Search:
    """A name alone finds its stars. A position, or a name with a radius, is the centre of a cone."""
    stars = store.named(conn, text)
    try:
        centre = None if stars else store.parse_position(conn, text)
    except psycopg.DataError as error:
        raise InputError(f"{error.diag.message_primary} {error.diag.message_hint or ''}") from error
    if stars and radius_arcsec is not None:
        if len(stars) > 1 and stars[0]["name"] != text:
            raise InputError(f"{len(stars)} stars are known as {text!r}. Clear the radius to list them.")
        if stars[0]["ra"] is None:
            raise InputError(f"{stars[0]['name']} has no position to search around. Clear the radius.")
        centre = stars[0]["ra"], stars[0]["dec"]
    if centre is None:
        return replace(search, source_ids=tuple(star["source_id"] for star in stars))
    return replace(
        search, cone=Cone(*centre, DEFAULT_RADIUS_ARCSEC if radius_arcsec is None else radius_arcsec)
    )


def _class_and_subclass(conn: Connection, code: str) -> tuple[str | None, str | None]:
    if not code:
        return None, None
    classes = read_classes(conn)
    _choice(code, "class", (*(entry.code for entry in classes), UNKNOWN))
    parent = top_level(code, classes)
    return parent, None if parent == code else code


def _choice(text: str, name: str, choices: tuple[str, ...]) -> str | None:
    if text and text not in choices:
        raise InputError(f"The {name} is {text[:40]!r}. Choose one of {', '.join(choices)}.")
    return text or None


def _range(low_text: str, high_text: str, name: str, limit: float) -> tuple[float | None, float | None]:
    low = typed_number(low_text, f"The lowest {name}", 0, limit)
    high = typed_number(high_text, f"The highest {name}", 0, limit)
    if low is not None and high is not None and low > high:
        raise InputError(f"The {name} runs from {low:g} down to {high:g}. Put the lower end first.")
    return low, high


def _place(after: str) -> tuple[float, int] | None:
    if not after:
        return None
    value, _, source_id = after.partition(",")
    key = typed_number(value, "The place in the list", 0, sys.float_info.max)
    if key is None or not source_id.isdecimal():
        raise InputError("The address names no place in the list. Search again.")
    return key, int(source_id)
