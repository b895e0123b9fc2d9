"""Write simulated stars as IRSA's NEOWISE and AllWISE multi-epoch tables, marked as simulated inside."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from wvsdb.science.arrays import Ints, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.exposures import LOG_RCHI2_SCALE, MAS_PER_DEG, NOT_GIVEN, SAA_SEP_SCALE
from wvsdb.science.simulate.cadence import CRYOGENIC_MJD

FILE_FORMATS = ("parquet", "csv", "tbl")
NOTICE = "SIMULATED by wvsdb. These are not WISE observations."


def _floats(values: NDArray[np.floating], decimals: int) -> pa.Array:
    return pa.array(np.round(values.astype(np.float64), decimals), from_pandas=True)


def _count(field: quality.BitField, rows: Records) -> pa.Array:
    codes = field.codes(rows["quality"])
    return pa.array((codes - 1).astype(np.int32), mask=codes == 0)


def _text(*characters: Ints) -> pa.Array:
    """A text column from the ASCII codes of each character; null where the first is 0."""
    codes = np.stack(characters, axis=1).astype(np.uint8)
    return pa.array(codes.view(f"S{len(characters)}").ravel(), mask=codes[:, 0] == 0).cast(pa.string())


def _digits(numbers: Ints, width: int) -> list[Ints]:
    return [numbers // 10**place % 10 + ord("0") for place in reversed(range(width))]


def irsa_table(names: pa.Array, rows: Records, is_multi_epoch: bool) -> pa.Table:
    words, suffix = rows["quality"], "_ep" if is_multi_epoch else ""
    scan, frame_num = np.divmod(rows["frame"].astype(np.int64) - 1, 800)
    scan_id = [*_digits(scan // 26, 5), scan % 26 + ord("a")]
    columns = {
        "object_id": names,
        "ra": _floats(rows["ra_mas"] / MAS_PER_DEG, 7),
        "dec": _floats(rows["dec_mas"] / MAS_PER_DEG, 7),
        "mjd": pa.array(rows["mjd"]),
    }
    for band in (1, 2):
        log_rchi2 = rows[f"log_rchi2_{band}"]
        columns[f"w{band}mpro{suffix}"] = _floats(rows[f"mag{band}"], 3)
        columns[f"w{band}sigmpro{suffix}"] = _floats(rows[f"err{band}"], 3)
        rchi2 = np.where(log_rchi2 == NOT_GIVEN, np.nan, np.exp(log_rchi2 / LOG_RCHI2_SCALE))
        columns[f"w{band}rchi2{suffix}"] = _floats(rchi2, 4)
    clean = np.full(len(rows), ord("0"))
    moon = [
        np.where(code > 0, code - 1 + ord("0"), 0)
        for code in (each.codes(words) for each in quality.MOON_MASKED)
    ]
    saa_sep = rows["saa_sep_cdeg"]
    columns |= {
        "nb": _count(quality.NB, rows),
        "na": _count(quality.NA, rows),
        "cc_flags": _text(*(each.codes(words) for each in quality.CC_FLAG), clean, clean),
        "qi_fact": pc.divide(_count(quality.QI_FACT_TENTHS, rows), 10.0),
        "saa_sep": _floats(np.where(saa_sep == NOT_GIVEN, np.nan, saa_sep / SAA_SEP_SCALE), 2),
        "moon_masked": _text(*moon, clean, clean) if is_multi_epoch else _text(*moon),
    }
    if is_multi_epoch:
        columns["frame_id"] = _text(*scan_id, *_digits(frame_num, 3))
    else:
        columns |= {
            "ph_qual": _text(*(each.codes(words) for each in quality.PH_QUAL)),
            "qual_frame": _count(quality.QUAL_FRAME, rows),
            "sso_flg": _count(quality.SSO_FLG, rows),
            "scan_id": _text(*scan_id),
            "frame_num": pa.array(frame_num.astype(np.int32)),
        }
    kept = {
        name: each
        for name, each in columns.items()
        if each.null_count < len(each) or name.startswith("w1mpro")
    }
    return pa.table(kept, metadata={"simulated": NOTICE})


def _write_ipac(table: pa.Table, path: Path) -> None:
    from astropy.table import MaskedColumn, Table

    ipac = Table(meta={"keywords": {"SIMULATED": {"value": NOTICE}, "RowsRetrieved": {"value": len(table)}}})
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_text = pa.types.is_string(column.type)
        values = column.fill_null("" if is_text else 0).to_numpy()
        ipac[name] = MaskedColumn(values.astype(str) if is_text else values, mask=column.is_null().to_numpy())
    ipac.write(path, format="ascii.ipac")


def write_irsa_tables(curves: Sequence[LightCurve], folder: Path, part: int, file_format: str) -> list[Path]:
    """One file for the frames of 2010-11 and one for NEOWISE, if there are any of each."""
    rows = np.concatenate([curve.series[0].exposures for curve in curves])
    star = np.repeat(np.arange(len(curves)), [curve.n_exposures for curve in curves])
    names = pa.array([curve.name for curve in curves])
    is_early = rows["mjd"] < CRYOGENIC_MJD[1]
    paths = []
    for title, chosen in (("allwise_mep", is_early), ("neowise", ~is_early)):
        if not chosen.any():
            continue
        table = irsa_table(names.take(star[chosen]), rows.compress(chosen), title == "allwise_mep")
        path = folder / f"simulated_{title}_{part:04d}.{file_format}"
        if file_format == "parquet":
            pyarrow.parquet.write_table(table, path, compression="zstd")
        elif file_format == "csv":  # it has no header to hold the notice
            pyarrow.csv.write_csv(table.append_column("simulated", pa.repeat(True, len(table))), path)
        else:
            _write_ipac(table, path)
        paths.append(path)
    return paths
