"""What wvsdb asks of IRSA's TAP service: WISE's exposures and catalogue rows around positions."""

import io
from collections import Counter
from dataclasses import dataclass

import numpy as np

from wvsdb.archives.detections import MEP_COLUMNS, NEOWISE_COLUMNS, read_exposures
from wvsdb.archives.tap import UPLOAD_NAME, Query, QueryError, TapClient
from wvsdb.errors import InputError
from wvsdb.formats import CatalogueEntry
from wvsdb.formats.photometry.catalogue import read_entries
from wvsdb.formats.table import Table
from wvsdb.formats.table.votable import RowLimitError
from wvsdb.science.arrays import Floats, Records
from wvsdb.science.lightcurve.cadence import MISSION_MJD
from wvsdb.science.lightcurve.exposures import EXPOSURE

TAP_URL = "https://irsa.ipac.caltech.edu/TAP"
MAX_ROWS = 600_000  # about 200 MB of VOTable
_SHORTEST_SPAN_DAYS = 1.0


@dataclass(frozen=True, slots=True)
class _IrsaTable:
    name: str
    columns: tuple[str, ...]
    needs: tuple[str, ...]
    span_mjd: tuple[float, float] | None


_NEOWISE = _IrsaTable("neowiser_p1bs_psd", NEOWISE_COLUMNS, ("mjd", "ra", "dec", "w1mpro"), MISSION_MJD[1])
_MEP = _IrsaTable("allwise_p3as_mep", MEP_COLUMNS, ("mjd", "ra", "dec", "w1mproep"), MISSION_MJD[0])
_MAGS = tuple(f"w{band}{kind}" for band in range(1, 5) for kind in ("mpro", "sigmpro"))
_CATALOGUE = _IrsaTable(
    "allwise_p3as_psd",
    ("designation", "cntr", "ra", "dec", *_MAGS, "var_flg", "cc_flags"),
    ("ra", "dec", "designation"),
    None,
)


@dataclass(frozen=True, slots=True)
class Cones:
    ra: Floats  # degrees
    dec: Floats
    radius_arcsec: float


@dataclass(frozen=True, slots=True)
class Holdings:
    """All that IRSA has in some cones. Where two overlap, a row comes twice."""

    exposures: Records
    entries: list[CatalogueEntry]
    n_rows: int
    set_aside: Counter[str]


def ask_irsa(client: TapClient, cones: Cones) -> Holdings:
    """Raises `RowLimitError` if several cones hold too much for one reply, and otherwise `ArchiveError`."""
    set_aside: Counter[str] = Counter()
    parts = [np.empty(0, EXPOSURE)]
    try:
        # The largest table first, so that nothing else has been asked for when it overflows.
        for table in (_NEOWISE, _MEP):
            for reply in _replies(client, table, cones, "", table.span_mjd):
                parts += read_exposures(reply, set_aside)
        (catalogue,) = _replies(client, _CATALOGUE, cones, "", None)
        entries = read_entries(catalogue)[0]
    except RowLimitError:
        raise
    except InputError as error:
        client.forget()
        raise QueryError(f"its reply is of no use: {error}") from error
    exposures = np.concatenate(parts)
    return Holdings(exposures, entries, len(exposures) + set_aside.total() + len(entries), set_aside)


def _replies(
    client: TapClient, table: _IrsaTable, cones: Cones, condition: str, span_mjd: tuple[float, float] | None
) -> list[Table]:
    """One cone that overflows is asked for in halves of the mission, and halves of those."""
    try:
        return [client.ask(_query(table, cones, condition))]
    except RowLimitError as error:
        if len(cones.ra) > 1:
            raise
        if span_mjd is None or span_mjd[1] - span_mjd[0] < _SHORTEST_SPAN_DAYS:
            raise QueryError(f"it keeps truncating its reply from {table.name}.") from error
    start, stop = span_mjd
    middle = (start + stop) / 2
    # Beside a cone, IRSA wants all other conditions in one pair of brackets.
    return [
        reply
        for low, high in ((start, middle), (middle, stop))
        for reply in _replies(
            client, table, cones, f" AND (w.mjd >= {low!r} AND w.mjd < {high!r})", (low, high)
        )
    ]


def _query(table: _IrsaTable, cones: Cones, condition: str) -> Query:
    """Only numbers go to the service: the users' ids stay here, and rows find their targets by position."""
    columns, tables = ", ".join(f"w.{name}" for name in table.columns), f"{table.name} AS w"
    centre, upload = f"{cones.ra[0]:.8f}, {cones.dec[0]:.8f}", b""
    if len(cones.ra) > 1:
        columns, tables = f"t.target_row, {columns}", f"{tables}, TAP_UPLOAD.{UPLOAD_NAME} AS t"
        centre, upload = "t.ra, t.dec", _upload(cones)
    circle = f"CIRCLE('ICRS', {centre}, {cones.radius_arcsec / 3600:.9f})"
    adql = (
        f"SELECT {columns} FROM {tables} WHERE CONTAINS(POINT('ICRS', w.ra, w.dec), {circle}) = 1{condition}"
    )
    return Query(adql, table.needs, MAX_ROWS, upload)


def _upload(cones: Cones) -> bytes:
    from astropy.table import Table as AstropyTable

    rows = np.arange(1, len(cones.ra) + 1, dtype=np.int32)
    document = io.BytesIO()
    AstropyTable({"target_row": rows, "ra": cones.ra, "dec": cones.dec}).write(document, format="votable")
    return document.getvalue()
