"""WISE's source catalogues and reject tables: one row a source, and no exposures."""

from dataclasses import dataclass

from wvsdb.formats.photometry.identity import find_upload_name
from wvsdb.formats.sources import optional_numbers, optional_positions, refuse_too_many
from wvsdb.formats.table import Chunk, Column, Table
from wvsdb.formats.table.positions import find_position, require_position
from wvsdb.science.sky import iau_name

_DETECTION_KEYS = ("qualframe", "scanid", "framenum", "frameid", "w1mproep", "w1mproallwise", "allwisecntr")
_CATALOGUE_KEYS = (
    "designation",
    "allwise",
    "varflg",
    "extflg",
    "coaddid",
    "w1cov",
    "w1nm",
    "w1mjdmean",
    "moonlev",
)


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    designation: str  # made from the position where the table has none
    allwise_cntr: int | None
    ra: float
    dec: float
    w1_mag: float | None  # None where the band has no measurement, or only an upper limit
    w2_mag: float | None
    w3_mag: float | None
    w4_mag: float | None
    var_flg: str | None
    cc_flags: str | None
    object_id: str | None  # the uploaded target's own id


def is_catalogue(table: Table) -> bool:
    """For a table with no time column: whether its rows are sources rather than detections."""
    has_wise_columns = table.has("w1mpro", "w1mag") and table.has(*_CATALOGUE_KEYS)
    named_so = any(
        words in table.keywords.get("database", "") for words in ("Source Catalog", "Reject Table")
    )
    return (has_wise_columns or named_so) and not table.has(*_DETECTION_KEYS) and bool(find_position(table))


def read_entries(table: Table) -> tuple[list[CatalogueEntry], int]:
    """The entries, and the number of rows without one: uploaded targets that matched nothing."""
    position = require_position(table)
    bands = [
        (table.find(f"w{band}mpro", f"w{band}mag"), table.find(f"w{band}sigmpro", f"ew{band}mag"))
        for band in range(1, 5)
    ]
    designation, cntr = table.find("designation", "allwise"), table.find("cntr")
    flags = [table.find("varflg", "var"), table.find("ccflags", "ccf")]
    target = find_upload_name(table)

    entries: list[CatalogueEntry] = []
    n_rows = 0
    for chunk in table.chunks(
        [*position, designation, cntr, target, *flags, *(c for pair in bands for c in pair)]
    ):
        refuse_too_many(table, chunk)
        n_rows += chunk.n_rows
        rows = zip(
            *(chunk.ids(column) for column in (designation, cntr, target, *flags)),
            *optional_positions(chunk, position),
            zip(*(_detections(chunk, *pair) for pair in bands), strict=True),
            strict=True,
        )
        for name, key, object_id, var_flg, cc_flags, ra, dec, (w1, w2, w3, w4) in rows:
            if ra is not None:
                # A spreadsheet turns the flags 0010 into 10.
                texts = [flag and flag.zfill(4) for flag in (var_flg, cc_flags)]
                name = name or iau_name(ra, dec)
                entries.append(
                    CatalogueEntry(
                        name, _allwise_cntr(key), ra, dec, w1, w2, w3, w4, texts[0], texts[1], object_id
                    )
                )
    return entries, n_rows - len(entries)


def _detections(chunk: Chunk, mag: Column | None, err: Column | None) -> list[float | None]:
    if mag is None:
        return [None] * chunk.n_rows
    mags = chunk.numbers(mag).copy()
    if err:
        mags[~(chunk.numbers(err) > 0)] = float("nan")
    return optional_numbers(mags)


def _allwise_cntr(cntr: str | None) -> int | None:
    """The key spells the source id: 1238m394_ac51-044100 is 1238039401351044100. All-Sky's has ab41."""
    return int(cntr) if cntr and cntr.isdecimal() and cntr[-9:-6] == "351" and int(cntr) < 2**63 else None
