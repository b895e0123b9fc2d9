"""What tells a file's stars apart: an id, positions, or nothing."""

import re
from dataclasses import dataclass

import numpy as np

from wvsdb.formats.table import Chunk, Column, Table, roles
from wvsdb.formats.table.positions import PositionColumns, find_position
from wvsdb.science.arrays import Floats

DETECTION_ID = re.compile(r"\d{5}[a-z]\d{3}-\d{6}")
_UPLOADED_NAME = re.compile(r"(?i)\w*(id|name|source|object|star|target|designation)_01")
_SURVEYS = "aavso|asas|asas-?sn|atlas|catalina|crts|css|gaia|k2|kepler|ogle|pan-?starrs|ps1|ptf|sdss|tess|ztf"
_ARCHIVE = re.compile(rf"(?i)wise(?!.*\d{{4}})|mep|^({_SURVEYS})([-_ ]?dr\d+)?$")
_ALWAYS_STARS = ("objectid", "starid")
_IRSA_STAR_KEYS = ("cntrmf", "sourceidmf", "allwisecntr")


@dataclass(frozen=True, slots=True)
class Identity:
    """If `by_position`, `label` marks an uploaded target, whose cone may hold neighbours too."""

    by_position: bool
    label: Column | None
    label_is_id: bool  # it is not a row number of an upload
    name: Column | None
    position: PositionColumns | None
    target: PositionColumns | None  # the uploaded position


def find_upload_name(table: Table) -> Column | None:
    """The user's own id in IRSA's reply to an upload, where their columns end in `_01`."""
    uploaded = [column for column in table.columns if _UPLOADED_NAME.fullmatch(column.name)]
    return min(uploaded, key=lambda column: "name" not in column.key, default=None) or table.find("origid")


def identity_columns(table: Table, id_key: str | None) -> list[Column | None]:
    """Every column that `choose_identity` may use."""
    return [
        *id_candidates(table, id_key),
        *(find_position(table) or ()),
        *(_uploaded_position(table) or ()),
        find_upload_name(table),
        table.find("cntr01"),
        None if find_position(table) else table.find(*_IRSA_STAR_KEYS),
    ]


def choose_identity(table: Table, first: Chunk, mjd: Floats, id_key: str | None) -> Identity:
    """Decide from the first rows. `id_key` is what a table of sources calls its ids."""
    target = _uploaded_position(table)
    position = find_position(table) or target
    placed = position is not None and bool(np.isfinite(position.degrees(first)[0]).any())
    star_ids = (c for c in id_candidates(table, id_key) if _names_stars(first, c, mjd, placed))
    if label := next(star_ids, None):
        name = next((column for column in star_ids if column.key in roles.NAME), None)
        return Identity(False, label, True, name, position, None)

    if label := find_upload_name(table):
        return Identity(placed, label, True, None, position, target)
    if label := table.find("cntr01"):
        return Identity(placed, label, False, None, position, target)
    label = None if find_position(table) else table.find(*_IRSA_STAR_KEYS)
    # One key, null in some rows, is one star that IRSA did not always match.
    several = label is not None and len(first.categories(label)[1]) > 1
    return Identity(placed, label if several and not placed else None, True, None, position, None)


def id_candidates(table: Table, id_key: str | None) -> list[Column]:
    keys = [*_ALWAYS_STARS, *([id_key] if id_key else []), *roles.ID_OR_NAME]
    return [column for key in dict.fromkeys(keys) if (column := table.find(key))]


def _uploaded_position(table: Table) -> PositionColumns | None:
    ra, dec = table.find("ra01"), table.find("dec01")
    return PositionColumns(ra, dec) if ra and dec else None


def _names_stars(first: Chunk, column: Column, mjd: Floats, placed: bool) -> bool:
    """A column such as `id` or `source_id` may number the rows or the detections instead."""
    sample = first.first_text(column)
    if not sample or DETECTION_ID.fullmatch(sample):
        return False
    if column.key == "source":  # also used for the archive that a row came from
        return not _ARCHIVE.search(sample)
    if column.key in _ALWAYS_STARS or first.n_rows < 3 or len(first.categories(column)[1]) < first.n_rows:
        return True
    return not placed and 2 * len(np.unique(mjd)) < first.n_rows
