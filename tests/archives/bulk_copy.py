"""Simulated stars laid out as IRSA's bulk Parquet copy, and a loopback stand-in for S3 that serves one."""

import re
import urllib.parse
from contextlib import contextmanager
from types import SimpleNamespace
from xml.sax.saxutils import escape

import astropy.units as u
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy_healpix import HEALPix

from tests.archives.irsa_stand_in import QuietHandler, serving
from wvsdb.formats.simulated import irsa_table

PIXELS = HEALPix(32, "nested")


def pixels_of(exposures):
    return PIXELS.lonlat_to_healpix(exposures["ra_mas"] * u.mas, exposures["dec_mas"] * u.mas)


def write_copy(folder, exposures, n_years=2, seed=0):
    """Write NEOWISE exposures, in no order, as one data set for each part of the mission."""
    rng = np.random.default_rng(seed)
    year = ((exposures["mjd"] - 56_600) / 4000 * n_years).astype(int) + 1
    pixel = pixels_of(exposures)
    for key in np.unique(pixel * 100 + year):
        k5, number = divmod(int(key), 100)
        rows = exposures.take(rng.permutation(np.flatnonzero(pixel * 100 + year == key)))
        table = irsa_table(pa.nulls(len(rows), pa.string()), rows, is_multi_epoch=False)
        table = table.append_column("w1sky", pa.array(rng.random(len(rows))))
        data_set = folder / f"year{number}" / f"neowiser-healpix_k5-year{number}.parquet"
        leaf = data_set / f"healpix_k0={k5 // 1024}" / f"healpix_k5={k5}"
        leaf.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, leaf / "part0.snappy.parquet")
        (data_set / "_metadata").touch()
    return folder


class _S3Handler(QuietHandler):
    """Anonymous, path-style ListObjectsV2 in pages, HeadObject, and GetObject with a range."""

    def do_HEAD(self):
        path = self._file()
        self.send("", length=path.stat().st_size) if path.is_file() else self.send("", 404)

    def do_GET(self):
        service = self.server.service
        query = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        if "Authorization" in self.headers:
            return self.send("<Error><Code>InvalidAccessKeyId</Code></Error>", 403)
        if service.n_slowdowns:
            service.n_slowdowns -= 1
            return self.send("<Error><Code>SlowDown</Code></Error>", 503)
        if "list-type" in query:
            return self._list(query)
        service.before_reading(self._file())
        data = self._file().read_bytes()
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        service.n_bytes += last + 1 - first
        return self.send(
            data[first : last + 1], 206, **{"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        )

    def _list(self, query):
        bucket = self._file()
        if not bucket.is_dir():
            return self.send("<Error><Code>NoSuchBucket</Code></Error>", 404)
        keys = sorted(str(path.relative_to(bucket)) for path in bucket.rglob("*") if path.is_file())
        keys = [key for key in keys if key.startswith(query.get("prefix", ""))]
        start = int(query.get("continuation-token", 0))
        contents = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{(bucket / key).stat().st_size}</Size></Contents>"
            for key in keys[start : start + 5]
        )
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{start + 5}</NextContinuationToken>"
        return self.send(f"<ListBucketResult>{more * (start + 5 < len(keys))}{contents}</ListBucketResult>")

    def _file(self):
        return self.server.service.folder / urllib.parse.unquote(urllib.parse.urlsplit(self.path).path).strip(
            "/"
        )


@contextmanager
def s3_stand_in(folder):
    """Each folder in `folder` is a bucket."""
    service = SimpleNamespace(folder=folder, n_slowdowns=0, n_bytes=0, before_reading=lambda path: None)
    with serving(_S3Handler, service) as service.url:
        yield service
