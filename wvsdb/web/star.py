"""A star's page, and the parts of it that load apart."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Response
from fastapi.responses import RedirectResponse

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.science.features import FEATURES
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.store import star as store
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.labelling import default_author
from wvsdb.store.models import read_classes
from wvsdb.store.reading import read_curves
from wvsdb.web.curves import PERIOD_RANGE_DAYS, REFINED_SHARE, draw_curves
from wvsdb.web.site import ThisSite
from wvsdb.web.wording import typed_number
from wvsdb.workflows.labelled import is_simulated

SourceId = Annotated[int, Path(ge=0, lt=2**63)]
MAX_NOTE_CHARACTERS = 2000
_N_FEATURES = 8
_MEANINGS = {feature.name: feature.doc for feature in FEATURES}

router = APIRouter(prefix="/star/{source_id}")


@router.get("")
def star_page(site: ThisSite, source_id: SourceId, period: str = "", refine: bool = False) -> Response:
    with site.reading() as conn:
        star = require_star(conn, source_id)
        if star["source_id"] != source_id:
            return RedirectResponse(f"/star/{star['source_id']}", 301)
        return site.page(
            "star",
            **star_context(conn, star, period, refine),
            aliases=store.aliases(conn, source_id),
            history=store.history(conn, source_id),
            max_history=store.MAX_HISTORY,
            max_note=MAX_NOTE_CHARACTERS,
            author=default_author(conn),
        )


@router.get("/curves")
def curves(site: ThisSite, source_id: SourceId, period: str = "", refine: bool = False) -> Response:
    with site.reading() as conn:
        return site.page("curves", **star_context(conn, require_star(conn, source_id), period, refine))


@router.get("/why")
def why(site: ThisSite, source_id: SourceId) -> Response:
    """By the model that gave the class shown, which is not the current one while that class is stale."""
    with site.reading(science=True) as conn:
        star = require_star(conn, source_id)
        if star["model_version"] is None:
            raise HTTPException(404, "This star has not been classified yet. Run `wvsdb work`.")
        base, *shifts = store.explanation(conn, source_id, star["model_version"])
        similar = store.similar(conn, source_id, star["model_version"])
    return site.page(
        "why",
        base=base,
        shifts=shifts[:_N_FEATURES],
        others=shifts[_N_FEATURES:],
        similar=similar,
        meanings=_MEANINGS,
    )


def require_star(conn: Connection, source_id: int) -> Row:
    if (star := store.catalog_row(conn, source_id)) is None:
        raise HTTPException(404, f"There is no source {source_id}.")
    return star


def star_context(conn: Connection, star: Row, period: str = "", refine: bool = False) -> dict[str, Any]:
    """What a star's page and the labelling view share."""
    period_days = typed_number(period, "The period in days", *PERIOD_RANGE_DAYS)
    stored = read_curves(fetcher(conn), [star["source_id"]])[star["source_id"]].curve
    try:
        drawn, problem = draw_curves(prepare(stored), star, period_days, refine=refine), None
    except InputError as error:
        drawn, problem = None, str(error)
    return {
        "star": star,
        "is_simulated": is_simulated(stored),  # type: ignore[arg-type]  # it reads only the name
        "curves": drawn,
        "problem": problem,
        "n_exposures": stored.n_exposures,
        "labels": store.labels(conn, star["source_id"]),
        "classes": {entry.code: entry for entry in read_classes(conn)},
        "refined_share": REFINED_SHARE,
    }
