"""Every parser written here reads damaged input or refuses it with an `InputError`.

The model file, label types and web parameters are fuzzed beside their other tests.
"""

import contextlib
import datetime
import io
import math
import re

import numpy as np
import pandas as pd
import psycopg
import pytest
from astropy.table import Table

from tests.fuzzing import mutations
from tests.support import wise_rows
from wvsdb.archives.names import spelled_position
from wvsdb.errors import InputError
from wvsdb.formats import PhotometryFile, read, read_photometry, read_positions, read_sources
from wvsdb.formats.flux import read_flux
from wvsdb.formats.labels.reader import read_labels
from wvsdb.formats.labels.types import Vocabulary
from wvsdb.formats.review import read_answers
from wvsdb.formats.table import open_table, tabledata
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.workflows.schedule import next_time

POSITIONS = ["12:30:00.5 -45:30:00", "12h30m00s +05°30'00\"", "187.5, -0.25", "WISE J123000.12-453000.1"]
TEXT_TABLES = [
    "id,name,ra,dec,time,mag,err,band,type,period\n2.5e+01,a b,12:30:00,-0 15 00,2015-03-21T06:00Z,>12,.1,V,EA:,1.5\n",
    'Title\n\nid;coords;date;ut;mag;class\n="12";12 30 00 +45 30 00;2015/03/21;6:00;12,5;RRab\n',
    "# name ra dec HJD-2450000 Vmag e_Vmag\n  x 1.5 2.5 7102.75 12 0.1\n  x 1.5 2.5 7103.75 12 0.1\n",
    "###MJD m dm uJy duJy F err\n59000.1 16.0 0.01 1445 14 o 0\n",
    "time,flux,flux_err,quality\n1.5,100,1,0\n2.5,101,1,8\n",
    "57102.25 12.5 0.1\n57103.25 12.6 0.1\n",
    "source_id,designation,cntr,ra,dec,w1mpro,var_flg,class\n1,J1,1238039401351044100,1,2,9,10,EA\n",
]
NATIVE_CATALOGUES = [
    f"010052 |SW    And *|002343.09 +292403.6 |RRAB      |{'':58}     0.44226   :     |\n" * 2,
    f"{12:8} {'SW And':30} 0   5.92954 +29.40101 {'RRAB':30} {'':63}( {0.44226:19} :\n" * 2,
    "# ID PER HJD0 VMAX AMP TYPE\n" + "000006+2553.2 322.0 2720.0 8.3 4.6 MIRA\n" * 2,
    "3019001004372 0.1234 -19.5 0.57 15.1 200 0.6 1 \n" * 2,
]


def written(file_format):
    rows = wise_rows(frames=range(3)).assign(cc_flags="0h00", moon_masked="00", ph_qual="AU", qual_frame=10)
    if file_format == "parquet":
        return rows.to_parquet()
    stream = io.StringIO() if file_format.startswith("ascii") else io.BytesIO()
    Table.from_pandas(rows).write(stream, format=file_format)
    return stream.getvalue().encode() if file_format.startswith("ascii") else stream.getvalue()


def analysed(path):
    for curve in read(path):
        band = prepare(curve).first
        assert np.isfinite([band.time, band.mag, band.err]).all()


def listed(path):
    targets = read_positions(path)
    assert not ((targets.ra < 0) | (targets.ra > 360) | (abs(targets.dec) > 90)).any()


def labelled(path):
    for label in read_labels(path).labels(Vocabulary({"EA": None, "RRAB": None})):
        assert label.period_days is None or 0 < label.period_days < math.inf


def try_each(path, cases, readers):
    """Gives how many were read, since a fuzzer that damages everything beyond use tests little."""
    n_read = 0
    for case in cases:
        path.write_bytes(case)
        for reader in readers:
            with contextlib.suppress(InputError):
                reader(path)
                n_read += 1
    return n_read


def test_text_tables_with_their_angles_times_and_ids(tmp_path):
    cases = mutations([text.encode() for text in TEXT_TABLES], 250)
    readers = [analysed, listed, labelled, read_sources, read_flux, read_answers]
    assert try_each(tmp_path / "case", cases, readers) > 200


@pytest.mark.parametrize("file_format", ["ascii.ipac", "ascii.ecsv", "votable", "fits", "parquet"])
def test_formats(tmp_path, file_format):
    assert try_each(tmp_path / "case", mutations([written(file_format)], 60), [analysed, listed]) > 0


@pytest.mark.parametrize("text", NATIVE_CATALOGUES, ids=["GCVS", "VSX", "ASAS", "Catalina"])
def test_native_catalogues(tmp_path, text):
    assert try_each(tmp_path / "case", [text.encode()], [labelled]) == 1
    assert try_each(tmp_path / "case", mutations([text.encode()], 100), [labelled]) > 10


def test_a_damaged_file_reads_in_a_stack_as_it_does_alone(tmp_path):
    def outcome(file):
        try:
            return repr(list(file.batches())), file.messages
        except InputError as error:
            return str(error)

    (tmp_path / "good").write_bytes(good := written("ascii.ipac"))
    for case in mutations([good], 80):
        (tmp_path / "case").write_bytes(case)
        with contextlib.suppress(InputError):
            files = [read_photometry(tmp_path / name) for name in ("good", "case", "case")]
            PhotometryFile.read_ahead(files[:2])
            assert outcome(files[1]) == outcome(files[2]), case


def test_damaged_tabledata_is_read_as_astropy_reads_it(tmp_path, monkeypatch):
    def cells():
        with contextlib.suppress(InputError):
            table = open_table(tmp_path / "case")
            chunks = list(table.chunks(table.columns))
            return [
                pd.Series(array.to_pylist()).tolist() for chunk in chunks for array in chunk.arrays.values()
            ]

    # astropy would cut a text that has grown past its declared size.
    start, rows = re.sub(rb'arraysize="\d+"', b'arraysize="*"', written("votable")).split(b"<TABLEDATA>")
    for case in mutations([rows], 60):
        (tmp_path / "case").write_bytes(start + b"<TABLEDATA>" + case)
        quick = cells()
        with monkeypatch.context() as patch:
            patch.setattr(tabledata, "without_rows", lambda document: None)
            slow = cells()
        assert slow is None or repr(quick) == repr(slow), case


def test_typed_positions(conn):
    for case in mutations(POSITIONS, 300):
        found = [spelled_position(case)]
        with contextlib.suppress(psycopg.DataError):
            found += conn.execute("SELECT * FROM wvsdb.parse_position(%s)", [case]).fetchall()
        for ra, dec in filter(None, found):
            assert ra is None or (0 <= ra <= 360 and abs(dec) <= 90), case


def test_timetables():
    now = datetime.datetime(2024, 1, 31, tzinfo=datetime.UTC)
    for case in mutations(["30 2 * * mon", "*/5 1-3,7 L feb 5#2", "@daily"], 300):
        with contextlib.suppress(InputError):
            assert next_time(case, now) > now
