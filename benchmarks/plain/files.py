"""Reading photometry, and loading it into PostgreSQL."""

import functools
import struct

_MEASURES = ("w1mpro", "w1sigmpro", "w2mpro", "w2sigmpro", "w1rchi2", "w2rchi2", "saa_sep", "qi_fact")
_ROW_COLUMNS = {
    **dict.fromkeys(("mjd", "ra", "dec"), "float8"),
    **dict.fromkeys(_MEASURES, "float4"),
    **dict.fromkeys(("qual_frame", "nb", "na", "sso_flg"), "int2"),
}
_WIRE_TYPES = {"float8": ">f8", "float4": ">f4", "int2": ">i2", "int8": ">i8"}


def astropy_table(path):
    from astropy.io import ascii

    if path.suffix == ".csv":
        return ascii.read(path, format="csv", guess=False, fill_values=("null", "0"))
    return ascii.read(path, format="ipac", guess=False)


def read_with_astropy(paths):
    for path in paths:
        astropy_table(path)


def group_with_pandas(paths):
    import pandas as pd

    return sum(len(list(pd.read_parquet(path).groupby("object_id"))) for path in paths)


@functools.cache
def w1_curves(path):
    """(mjd, mag, err) of each star's good frames, from an IPAC table of one star or a folder of Parquet."""
    import numpy as np

    if path.suffix == ".tbl":
        rows = astropy_table(path)
        star = np.array([np.ma.filled(rows[name], np.nan) for name in ("mjd", "w1mpro", "w1sigmpro")])
        return [star[:, (star[2] > 0) & (rows["qi_fact"] > 0)]]

    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    parts = {}
    for file in sorted(path.glob("*.parquet")):
        suffix = "_ep" if "mep" in file.name else ""
        names = ["mjd", f"w1mpro{suffix}", f"w1sigmpro{suffix}"]
        is_good = (pc.field("qi_fact") > 0) & (pc.field(names[2]) > 0)
        table = pq.read_table(file, columns=["object_id", *names], filters=is_good)
        ids = table["object_id"].combine_chunks().dictionary_encode()
        order = np.lexsort((table["mjd"].to_numpy(), ids.indices.to_numpy()))
        values = np.array([table[name].to_numpy()[order] for name in names])
        starts = np.flatnonzero(np.diff(ids.indices.to_numpy()[order])) + 1
        for object_id, part in zip(ids.dictionary.to_pylist(), np.split(values, starts, axis=1), strict=True):
            parts.setdefault(object_id, []).append(part)
    return [star for star in map(np.hstack, parts.values()) if star.shape[1] > 12]


def copy_rows(url, paths):
    """Binary COPY of a row an exposure. It matches nothing, and leaves out the frame and the text flags."""
    import numpy as np
    import psycopg

    kinds = {"source_id": "int8", **_ROW_COLUMNS}
    fields = [("n_fields", ">i2")]
    for name, kind in kinds.items():
        fields += [(f"{name}_size", ">i4"), (name, _WIRE_TYPES[kind])]
    definitions = ", ".join(f'"{name}" {kind}' for name, kind in kinds.items())
    with psycopg.connect(url) as conn:
        conn.execute(f"CREATE TABLE plain_rows ({definitions}); CREATE INDEX ON plain_rows (source_id, mjd)")
        for number, path in enumerate(paths):
            ids, columns = _numeric_columns(path)
            rows = np.empty(len(columns["mjd"]), fields)
            rows["n_fields"] = len(kinds)
            for name, values in {"source_id": ids + number * 10**6, **columns}.items():
                rows[name], rows[f"{name}_size"] = values, rows.dtype[name].itemsize
            with conn.cursor().copy("COPY plain_rows FROM STDIN (FORMAT binary)") as copy:
                copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows.tobytes() + struct.pack(">h", -1))


def _numeric_columns(path):
    if path.suffix == ".tbl":
        table = astropy_table(path).filled(0)
        return 0, {name: table[name] for name in _ROW_COLUMNS}

    import pyarrow.parquet as pq

    table = pq.ParquetFile(path).read(["object_id", *_ROW_COLUMNS])
    ids = table["object_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    return ids, {name: table[name].fill_null(0).to_numpy() for name in _ROW_COLUMNS}


@functools.cache
def connection(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


def print_query(url, sql):
    print(*connection(url).execute(sql), sep="\n")


def export_with_pandas(url, sql, path):
    import warnings

    import pandas as pd

    warnings.simplefilter("ignore")  # pandas would rather have SQLAlchemy, which is slower
    frame = pd.read_sql(sql, connection(url))
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        from astropy.table import Table

        texts = [name for name in frame if frame[name].dtype.kind not in "ifb"]
        Table.from_pandas(frame.fillna(dict.fromkeys(texts, ""))).write(path, overwrite=True)
