"""The labelling view, and the only requests that change anything."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from wvsdb.science.classes import TOP_LEVEL_CODES, VariableClass, top_level
from wvsdb.store import labelling
from wvsdb.store.models import read_classes
from wvsdb.store.records import records
from wvsdb.web.site import ThisSite
from wvsdb.web.star import MAX_NOTE_CHARACTERS, SourceId, require_star, star_context

_BUILT_IN_KEYS = dict(zip(TOP_LEVEL_CODES, "123456789", strict=True)) | {
    "EB": "b",
    "RRAB": "a",
    "RRC": "c",
    "RRD": "d",
    "DCEP": "e",
    "CW": "w",
}
_SPARE_KEYS = "0qtyigjlzv"  # the other letters refold, skip and so on
_QUEUE = """SELECT round_id, source_id, name, reason, status = 'waiting' AS is_waiting,
        status = 'skipped' OR (status = 'labelled' AND label_origin = %s) AS may_undo
    FROM wvsdb.review_queue ORDER BY place"""

router = APIRouter()


class Label(BaseModel):
    class_code: str | None = None
    period_days: float | None = None
    note: Annotated[str | None, Field(max_length=MAX_NOTE_CHARACTERS)] = None


@router.get("/label")
def labelling_view(site: ThisSite) -> Response:
    with site.reading() as conn:
        author = labelling.default_author(conn)
        queue, classes = records(conn, _QUEUE, [author]), read_classes(conn)
    return site.page("label", queue=queue, keyed_classes=_keyed(classes), max_note=MAX_NOTE_CHARACTERS)


@router.get("/label/{source_id}")
def card(site: ThisSite, source_id: SourceId) -> Response:
    with site.reading() as conn:
        return site.page("card", **star_context(conn, require_star(conn, source_id)))


@router.post("/star/{source_id}/label", status_code=204)
def label(site: ThisSite, source_id: SourceId, given: Label) -> None:
    with site.writing() as conn:
        labelling.label(conn, source_id, given.class_code, given.period_days, given.note)


@router.post("/star/{source_id}/skip", status_code=204)
def skip(site: ThisSite, source_id: SourceId) -> None:
    with site.writing() as conn:
        labelling.skip(conn, source_id)


@router.post("/star/{source_id}/undo", status_code=204)
def undo(site: ThisSite, source_id: SourceId) -> None:
    with site.writing() as conn:
        labelling.undo(conn, source_id)


def _keyed(classes: list[VariableClass]) -> list[tuple[str | None, VariableClass]]:
    """Each class, followed by its subclasses, with its key while keys last."""
    spare = iter(_SPARE_KEYS)
    keyed = [(_BUILT_IN_KEYS.get(entry.code) or next(spare, None), entry) for entry in classes]
    places = {entry.code: place for place, entry in enumerate(classes)}
    return sorted(keyed, key=lambda pair: (places[top_level(pair[1].code, classes)], bool(pair[1].parent)))
