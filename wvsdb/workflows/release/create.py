"""Make a release."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from wvsdb.errors import InputError
from wvsdb.science.classes import UNKNOWN
from wvsdb.science.classification import Model
from wvsdb.store import releases
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_model
from wvsdb.store.releases import Release
from wvsdb.workflows.release.documents import frozen_documents

# A name goes into file headers, which are ASCII, and into addresses.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,47}")
_MAX_NOTE_CHARACTERS = 5000
_CONSTANT = "CST"
EVERY_CLASS = "all"


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a release. Use up to 48 ASCII letters, digits and _ . + -, as in DR1."
        )


def create_release(
    conn: Connection,
    name: str,
    *,
    classes: Sequence[str] = (),
    thresholds: Mapping[str, float] | None = None,
    condition: str | None = None,
    note: str | None = None,
    resume: bool = False,
) -> Release:
    """Freeze the catalogue as it is now. By default: the variables that pass the model's thresholds.

    `classes` are class or subclass codes, `unknown` or `all`. `thresholds` are the least probability by class
    (or for `all`), on top of the model's own. `condition` is SQL on the columns of `wvsdb.catalog`.
    With `resume`, a release that has this name already is given back as it is.
    """
    check_name(name)
    if note and len(note) > _MAX_NOTE_CHARACTERS:
        raise InputError(f"The note has {len(note):,} characters; the limit is {_MAX_NOTE_CHARACTERS:,}.")
    with releases.snapshot(conn):
        if resume and (made := releases.list_releases(conn, name)):
            return made[0]
        releases.require_one_model(conn)
        model = read_model(fetcher(conn))
        selection: dict[str, Any] = {
            "classes": _chosen_classes(conn, classes),
            "thresholds": _chosen_thresholds(model, thresholds or {}),
            "model_thresholds": dict(model.thresholds),
            "condition": (condition or "").strip() or None,
        }
        release_id = releases.add_release(conn, name, note, selection)
        release = releases.read_release(conn, name)
        releases.add_files(conn, release_id, frozen_documents(conn, release, model))
    return release


def _chosen_classes(conn: Connection, wanted: Sequence[str]) -> list[str]:
    parents = dict(conn.execute("SELECT code, parent FROM wvsdb.classes").fetchall()) | {UNKNOWN: None}
    top_level = {code for code, parent in parents.items() if parent is None}
    if not wanted:
        return sorted(top_level - {_CONSTANT, UNKNOWN})
    by_upper_case = {code.upper(): code for code in parents}
    chosen = set()
    for code in wanted:
        if known := code if code in parents else by_upper_case.get(code.upper()):
            chosen.add(known)
        elif code.lower() == EVERY_CLASS:
            chosen |= top_level
        else:
            raise InputError(
                f"There is no class {code!r}. Choose from {', '.join(parents)} or {EVERY_CLASS}."
            )
    return sorted(chosen)


def _chosen_thresholds(model: Model, wanted: Mapping[str, float]) -> dict[str, float]:
    named = dict(wanted)
    common = dict.fromkeys(model.classes, named.pop(EVERY_CLASS)) if EVERY_CLASS in named else {}
    chosen = model.by_class(common | named, "thresholds", highest=1)
    for code, value in model.by_class(named, "thresholds").items():
        if value < model.thresholds.get(code, 0):
            raise InputError(
                f"The model calls a {code} below {model.thresholds[code]:.3g} unknown, so a release cannot take "
                f"those from {value:g}. Promote a model with a lower threshold first."
            )
    return chosen
