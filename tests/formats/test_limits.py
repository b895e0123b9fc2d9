"""Past each limit of a file, the refusal comes under a cap on memory and CPU time."""

import gzip
import io
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wvsdb.errors import InputError
from wvsdb.formats import find_files, read_positions, sources

CAPPED = """
import resource, sys
from wvsdb.errors import InputError
from wvsdb.formats import read

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    used_s = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    resource.setrlimit(resource.RLIMIT_CPU, (int(used_s) + 10, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    try:
        print(path, "was read", read(path), flush=True)
    except InputError as error:
        print(error, flush=True)
"""
ROWS = b"id,mjd,mag,ra,dec\n" + b"a,58000,12,1,2\n" * 9


def gigabytes(start, unit):
    """Gzip members join end to end."""
    return gzip.compress(start) + gzip.compress(unit * (2**22 // len(unit))) * 2000


def parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, compression="zstd", store_schema=False)
    return stream.getvalue()


def repeated(text, n_rows):
    return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [text])


def votable(described):
    return (
        b"<VOTABLE><RESOURCE><TABLE %s<DATA><TABLEDATA></TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
        % described
    )


def yaml_aliases():
    levels = "".join(f"# a{k + 1}: &a{k + 1} [{f'*a{k},' * 9}]\n" for k in range(12))
    return f"# %ECSV 1.0\n# ---\n# a0: &a0 [x]\n{levels}# datatype:\n# - {{name: *a12}}\nmjd\n".encode()


CASES = {
    "gzipped text": (lambda: gigabytes(ROWS, b"\n"), "200 times its size"),
    "gzipped FITS": (lambda: gigabytes(b"SIMPLE  =", b" "), "200 times its size"),
    "gzipped VOTable": (lambda: gigabytes(b"<VOTABLE>", b" "), "200 times its size"),
    "Parquet text": (
        lambda: parquet(mjd=[58e3] * 9999, mag=repeated("1" * 10**6, 9999)),
        "200 times its size",
    ),
    "IPAC padding": (lambda: b"|mjd" + b" " * 10**5 + b"|mag|\n" + b" 1\n" * 10**5, "200 times its size"),
    "line": (lambda: gigabytes(ROWS, b"1"), "longer than 8 MB"),
    "header": (lambda: b"x" * 300_000, "first 256 kB"),
    "columns": (lambda: b"mjd,mag" + b",a" * 50_000 + b"\n", "limit is 5,000"),
    "VOTable columns": (
        lambda: votable(b">" + b'<FIELD name="a" datatype="int"/>' * 40_000),
        "limit is 5,000",
    ),
    "VOTable tags": (lambda: votable(b">" + b"<INFO/>" * 10**6), "50,000 tags"),
    "VOTable bytes": (lambda: b"<VOTABLE>" + b" " * 300_000, "at most 500 MB"),
    "VOTable nesting": (lambda: b"<VOTABLE>" + b"<RESOURCE>" * 40_000, "damaged"),
    "claimed rows": (
        lambda: votable(b'nrows="2000000000"><FIELD name="a" datatype="long"/>'),
        "no time column",
    ),
    "YAML aliases": (yaml_aliases, "ECSV header cannot be read"),
    "id": (lambda: ROWS + b"9" * 10**5 + b".0,58000,12,1,2\n", "more than 200 characters"),
    "angle": (lambda: ROWS + b"a,58000,12," + b"1" * 10**6 + b"x,2\n", "not an angle"),
    "bands": (lambda: b"mjd,mag,band\n" + b"".join(b"58000,12,%d\n" % k for k in range(10**5)), "1000 bands"),
    "exposures": (lambda: parquet(mjd=repeated(58e3, 10**7), mag=repeated(12.0, 10**7)), "500,000 exposures"),
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in CASES.items():
        (folder / name).write_bytes(content())
    os.truncate(folder / "VOTable bytes", 10**10)
    # Arrow's own allocator and the BLAS threads reserve address space that they never use.
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED, *CASES]
    output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return dict(zip(CASES, output.splitlines(), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_refusal_under_caps(said, name):
    assert CASES[name][1] in said[name]


def test_too_many_targets(saved, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ROWS", 8)
    with pytest.raises(InputError, match="more than 8 stars"):
        read_positions(saved(ROWS))


def test_folders_nested_too_deep(tmp_path):
    tmp_path.joinpath(*"a" * 101).mkdir(parents=True)
    with pytest.raises(InputError, match="over 100 deep"):
        find_files([tmp_path])
