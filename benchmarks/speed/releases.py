"""Exporting a release. Its figures and reports are made by `release create`, and are in no timing here."""

from benchmarks import made_up
from benchmarks.plain import files
from benchmarks.speed.timing import Call, Page, Race, command, script
from wvsdb.store.connection import connect


def _query(conn, release):
    """The columns that the export has. Leaving out the JSON, which pandas would parse, favours pandas."""
    names = [column.name for column in conn.execute("TABLE wvsdb.catalog LIMIT 0").description]
    plain = ", ".join(f'"{name}"' for name in names if name not in ("flags", "probabilities"))
    return f"""SELECT {plain}, iau_name, array_to_string(flags, ',') AS flags
        FROM wvsdb.release_catalog WHERE release = '{release}' ORDER BY source_id"""


def export(inputs, is_large):
    n_rows, url = 300_000 if is_large else 1000, inputs.catalogue(False)
    with connect(url) as conn:
        made_up.add_release(conn, release := f"R{n_rows}", n_rows)
        sql = _query(conn, release)
    for kind in ("FITS", "Parquet"):
        suffix, name = kind.lower(), f"{kind}, {n_rows:,} rows"
        plain = (files.export_with_pandas, url, sql, inputs.new_path(f".{suffix}"))
        theirs, options = script(*plain), ("--overwrite", "--url", url)
        ours = command("release", "export", release, inputs.new_path(), "--formats", suffix, *options)
        yield Race("`release export`", name, "pandas", ours, theirs)
        if kind == "Parquet":
            ours = command("sql", sql, "--output", inputs.new_path(".parquet"), *options)
            yield Race("`sql --output`", name, "pandas", ours, theirs)
            page = Page(inputs.site(False), f"/releases/download/parquet?name={release}")
            yield Race("page", name, "pandas", page, Call(*plain))
