"""Getting photometry from IRSA, and finding the variables in its bulk copy."""


def fetch_with_pyvo(tap_url, targets_path, columns_by_table):
    """One upload for each table, all at once, read into memory. Nothing is matched or stored."""
    import time
    from concurrent.futures import ThreadPoolExecutor

    import pyvo
    from astropy.table import Table

    targets = Table.read(targets_path)

    def fetch(name):
        query = (
            f"SELECT {', '.join(f'w.{column}' for column in columns_by_table[name])} "
            f"FROM {name} AS w, TAP_UPLOAD.mine AS t "
            f"WHERE CONTAINS(POINT('ICRS', w.ra, w.dec), CIRCLE('ICRS', t.ra, t.dec, {3 / 3600})) = 1"
        )
        job = pyvo.dal.TAPService(tap_url).submit_job(query, maxrec=10**6, uploads={"mine": targets}).run()
        while job.phase in ("QUEUED", "EXECUTING"):
            time.sleep(0.1)
        return job.fetch_result().to_table()

    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch, columns_by_table))


def _screen_pixel(paths):
    import numpy as np
    import pandas as pd
    from sklearn.cluster import DBSCAN

    rows = pd.concat(map(pd.read_parquet, paths))
    rows = rows[(rows.qi_fact > 0) & (rows.w1sigmpro > 0)]
    flat_arcsec = 3600 * np.column_stack([rows.ra * np.cos(np.radians(rows.dec.mean())), rows.dec])
    rows["source"] = DBSCAN(0.85, min_samples=12).fit_predict(flat_arcsec)
    rows = rows[rows.source >= 0]
    chi2 = ((rows.w1mpro - rows.groupby("source").w1mpro.transform("median")) / rows.w1sigmpro) ** 2
    return rows[chi2.groupby(rows.source).transform("mean") > 3]


def scan_with_dbscan(folder, output_path):
    """Each pixel alone, on every core: clusters, then a cut on chi-squared. Stars on its edges are split."""
    import multiprocessing

    import pandas as pd
    import sklearn.cluster  # noqa: F401 (once, before the fork)

    by_pixel = {}
    for path in folder.rglob("part*.parquet"):
        by_pixel.setdefault(path.parent.name, []).append(path)
    with multiprocessing.get_context("fork").Pool() as pool:
        pd.concat(pool.map(_screen_pixel, by_pixel.values())).to_parquet(output_path)
