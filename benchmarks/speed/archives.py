"""Fetching from a loopback stand-in for IRSA, whose own work is in both times, and scanning a local bulk copy."""

import pandas as pd

from benchmarks import scan as bulk
from benchmarks.plain import archives
from benchmarks.speed.timing import Race, command, script
from tests.archives.irsa_stand_in import irsa_stand_in
from wvsdb.archives.detections import MEP_COLUMNS, NEOWISE_COLUMNS

COLUMNS = {
    "neowiser_p1bs_psd": NEOWISE_COLUMNS,
    "allwise_p3as_mep": MEP_COLUMNS,
    "allwise_p3as_psd": ("designation", "cntr", "ra", "dec", "w1mpro", "w2mpro"),
}


def fetch(inputs, is_large):
    n_stars = 100 if is_large else 1
    field, targets = inputs.field(n_stars), inputs.new_path(".csv")
    pd.read_csv(field.truth)[["object_id", "ra", "dec"]].to_csv(targets, index=False)

    with irsa_stand_in() as irsa:
        for path in field.photometry_files:
            irsa.add("allwise_p3as_mep" if "mep" in path.name else "neowiser_p1bs_psd", pd.read_parquet(path))
        addresses = (
            "--irsa-url",
            irsa.url,
            "--resolver-url",
            irsa.resolver_url,
            "--url",
            inputs.url_of("loaded"),
        )
        ours = command(
            "fetch", "--targets", targets, *addresses, before=lambda: inputs.copy_database("loaded")
        )
        theirs = script(archives.fetch_with_pyvo, irsa.url, targets, COLUMNS)
        yield Race(
            "command", f"{n_stars} stars" if is_large else "1 star", "pyvo; nothing stored", ours, theirs
        )


def scan(inputs, is_large):
    n_stars, n_pixels = (10_000, 4) if is_large else (200, 1)
    n_rows = bulk.write_field(
        folder := inputs.new_path(), n_stars, range(bulk.PIXEL, bulk.PIXEL + n_pixels), 2
    )
    options = ("--no-classify", "--url", inputs.url_of("loaded"))
    ours = command("scan", folder, *options, before=lambda: inputs.copy_database("loaded"))
    theirs = script(archives.scan_with_dbscan, folder, inputs.new_path(".parquet"))
    yield Race("command", f"{n_rows:,} detections", "pandas, DBSCAN", ours, theirs)
