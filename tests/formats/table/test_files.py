"""One small table, in every format and as people save it."""

import gzip

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from wvsdb.errors import InputError
from wvsdb.formats import read, read_positions
from wvsdb.formats.table import open_table, streams

CLEAN = """object_id,ra,dec,mjd,mag,mag_err,band
2569127201351021166,187.5,-0.25,57102.25,12.5,0.02,V
2569127201351021166,187.5,-0.25,57103.5,12.75,,V
2569127201351021167,15.125,45.5,57104.75,11.25,0.04,R
"""
HEADER, BODY = CLEAN.split("\n", 1)
FORMATS = ["ascii.ipac", "ascii.ecsv", "ascii.tab", "ascii.csv", "votable", "fits", "parquet"]


def replaced(*pairs, text=CLEAN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        text = text.replace(old, new)
    return text


SAVED_AS = {
    "semicolons and decimal commas": replaced(",", ";", ".", ","),
    "quoted decimal commas": '"' + replaced(",", '","', ".", ",", "\n", '"\n"')[:-1],
    "aligned with spaces": " " + replaced(",,", ",NaN,", ",", "  \t ", "\n", " \n  "),
    "bars": replaced(",", " | "),
    "Windows": "\ufeff" + replaced("\n", "\r\n"),
    "old Mac": replaced("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "titles and empty rows": "My mag and time,,,,,,\n,,,,,,\n\n" + replaced("V\n", "V\n,,,,,,\n\n"),
    "comments": f"# ra and dec are J2000\n# {HEADER}\n{BODY}# the end\n",
    "units row": f"{HEADER}\n,deg,deg,d,mag,mag,\n{BODY}",
    "VizieR": replaced(
        ",", "\t", text=f"#INFO\n\n{HEADER}\n ,deg,deg,d,mag,mag,\n---,--,---,---,---,-,-\n{BODY}"
    ),
    "trailing delimiters": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "joined files": CLEAN + CLEAN,
    "other names": "Object ID,RAJ2000,DEJ2000,MJD (d),Magnitude,e_mag,Filter\n" + BODY,
    "sexagesimal": replaced(
        "187.5", "12:30:00", "-0.25", "-00 15 00", "15.125", "1h00m30s", "45.5", "+45°30'"
    ),
    "hours": replaced("ra,", "RA [h],", "187.5", "12.5", "15.125", "1.00833333333"),
    "JD": replaced("mjd", "JD", "57102.25", "2457102.75", "57103.5", "2457104", "57104.75", "2457105.25"),
    "short JD": replaced(
        "mjd", "JD-2450000", "57102.25", "7102.75", "57103.5", "7104", "57104.75", "7105.25"
    ),
    "ISO": replaced(
        *("mjd", "time", "57102.25", "2015-03-21T06:00:00Z", "57103.5", "2015-03-22 12:00"),
        *("57104.75", "2015-03-23T20:00+02:00"),
    ),
    "date and time apart": replaced(
        *("mjd", "date,time", "57102.25", "2015-03-21,6:00", "57103.5", "2015-03-22,12:00"),
        *("57104.75", "2015-03-23,18:00:00"),
    ),
    "date and UT": replaced(
        *("mjd", "DATE-OBS,UT", "57102.25", "2015-03-21,6:00", "57103.5", "2015-03-22,12:00"),
        *("57104.75", "2015-03-23T00:00,18:00:00"),
    ),
    "ids guarded from a spreadsheet": replaced(
        "2569127201351021166", "'2569127201351021166", "2569127201351021167", '"2,569,127,201,351,021,167"'
    ),
    "typographic": replaced("-0", "\N{MINUS SIGN}0", "57102.25", '"57,102.25"'),
    **{
        f"missing as {mark}": replaced(",,", f",{mark},")
        for mark in ("null", "NaN", "--", "NA", "99.99", "0")
    },
}


def contents(path):
    return [
        (curve.object_id, curve.ra, curve.dec, series.band, str(series.exposures.tolist()))
        for curve in read(path)
        for series in curve.series
    ]


def written(tmp_path, file_format, n_copies=1):
    table = Table.read(HEADER + "\n" + BODY * n_copies, format="ascii.csv")
    if file_format == "parquet":
        table.to_pandas().to_parquet(tmp_path / "written")
    else:
        table.write(tmp_path / "written", format=file_format, overwrite=True)
    return (tmp_path / "written").read_bytes()


def test_the_clean_file(saved):
    first, second = read(saved(CLEAN))
    assert (first.object_id, first.ra, first.dec) == ("2569127201351021166", 187.5, -0.25)
    assert first.series[0].exposures[["mjd", "mag1"]].tolist() == [(57102.25, 12.5), (57103.5, 12.75)]
    assert (second.name, second.series[0].band) == ("2569127201351021167", "R")


@pytest.mark.parametrize("form", SAVED_AS)
def test_as_people_save_it(saved, form):
    assert contents(saved(SAVED_AS[form])) == contents(saved(CLEAN))


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("file_format", FORMATS)
def test_formats_are_recognised_by_content(saved, tmp_path, file_format, packed):
    assert contents(saved(packed(written(tmp_path, file_format)), "misnamed.txt")) == contents(saved(CLEAN))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n".join(line.rstrip() for line in text.splitlines()),
        lambda text: text + b"\n\\fixlen = T\n" + text,
    ],
)
def test_edited_ipac_tables(saved, tmp_path, edit):
    assert contents(saved(edit(written(tmp_path, "ascii.ipac")))) == contents(saved(CLEAN))


def test_an_ipac_tables_own_null_and_misplaced_values(saved):
    header = "|  ra| dec|\n|real|real|\n| deg| deg|\n| -99| -99|\n"
    assert np.isnan(read_positions(saved(header + "  -99  -99 \n")).ra).all()
    with pytest.raises(InputError, match="row 2: its values do not lie between the bars"):
        read_positions(saved(header + "  1.0  2.0 \n 100.25 2. \n"))


@pytest.mark.parametrize("file_format", ["fits", "votable"])
def test_masked_integers_and_long_ids(tmp_path, file_format):
    ids = MaskedColumn([2569127201351021166, 0], mask=[False, True])
    Table({"id": ids, "ra": [1.0, 2.0], "dec": [3.0, 4.0]}).write(tmp_path / "list", format=file_format)
    assert read_positions(tmp_path / "list").ids == ["2569127201351021166", "2"]


@pytest.mark.parametrize("file_format", ["ascii.ipac", "ascii.csv"])
def test_blocks_end_between_rows(saved, tmp_path, monkeypatch, file_format):
    text = written(tmp_path, file_format, n_copies=40).replace(b",V\n", b',"V\n"\n')
    monkeypatch.setattr(streams, "BLOCK_BYTES", 301)
    table = open_table(saved(text))
    mag = table.find("mag")
    chunks = list(table.chunks([mag]))
    assert len(chunks) > 5
    assert np.concatenate([chunk.numbers(mag) for chunk in chunks]).tolist() == [12.5, 12.75, 11.25] * 40


@pytest.mark.parametrize("file_format", FORMATS)
def test_truncated_files_are_refused(saved, tmp_path, file_format):
    whole = written(tmp_path, file_format)
    for cut in (whole.rstrip(b"\0")[:-15], gzip.compress(whole)[:-15]):
        with pytest.raises(InputError, match="truncated"):
            read(saved(cut))


VOTABLE = '<?xml version="1.0"?><VOTABLE version="1.3"><RESOURCE>{}</RESOURCE></VOTABLE>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ('[struct stat="ERROR", msg="No such catalog"]', "error reply from IRSA.*No such catalog"),
        ("<html><style>p{}</style><h1>502 Bad Gateway</h1></html>", "web page.*'502 Bad Gateway'"),
        (
            VOTABLE.format('<INFO name="QUERY_STATUS" value="ERROR">UsageFault</INFO>'),
            "error reply.*UsageFault",
        ),
        (VOTABLE.format('<TABLE/><INFO name="QUERY_STATUS" value="OVERFLOW"/>'), "truncated this reply"),
        (
            VOTABLE.format('<TABLE><DATA><BINARY><STREAM href="rows.bin"/></BINARY></DATA></TABLE>'),
            "outside itself",
        ),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (replaced("V", "é").encode("latin-1"), "column 'band': the text is not UTF-8"),
        (b"PK\x03\x04", "spreadsheet"),
        (replaced("12.75", "bright"), "row 2, column 'mag': 'bright' is not a number"),
        (replaced("12.75", '"12,750"'), "row 2, column 'mag': '12,750' has a comma"),
        (replaced("12.75", "12,75"), "row 2: it has 8 cells"),
        (replaced("15.125", "25:00:00"), "row 3, column 'ra'"),
        (replaced("ra,", "RA (h:m:s),"), "187.5 is given in 'h:m:s'"),
        ("date,time,mag\n2015-03-21,6.5,12\n", "may be the hour"),
        ("name mjd mag\nSW And 58000 12\n", "Put quotes around names"),
        (replaced("2569127201351021166", "2.56913E18"), "has lost digits"),
        (replaced("mjd", "HJD"), "shortened Julian date"),
        (replaced("mjd", "time", "571", "420"), "may be a spreadsheet's date"),
        (
            replaced("mjd", "time", "57102.25", "01/02/2015"),
            "row 1, column 'time': '01/02/2015' is not a time",
        ),
        (replaced("mag_err", "MAG"), "two columns are named"),
        (replaced("mag,mag_err", "flux,flux_err"), "fluxes but no magnitudes"),
        (replaced("2569127201351021166", "2.56913E+18"), "has lost digits"),
        (replaced("2569127201351021166", "3.01902E+12"), "has lost digits"),
        (replaced("1166", "0000", "1167", "0000"), "has lost digits"),
        (replaced("1166", "1056.0"), "has lost digits"),
        (BODY, "no header row"),
        ("x" * 300_000, "no table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_refusals_name_the_file_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(saved(content))


@pytest.mark.parametrize(
    ("column", "kind", "message"), [("object_id", float, "lost digits"), ("mjd", "f4", "32-bit")]
)
def test_floats_too_short_for_their_values_are_refused(tmp_path, column, kind, message):
    rows = Table.read(CLEAN, format="ascii.csv").to_pandas()
    rows.astype({column: kind}).to_parquet(tmp_path / "rows")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "rows")


def test_damaged_column_metadata_in_parquet_does_not_abort(saved, tmp_path):
    whole = written(tmp_path, "parquet")
    optional = b"\x25\x02\x18\x03mag"  # in the footer's schema; as "required", it contradicts its statistics
    assert optional in whole
    with pytest.raises(InputError, match="damaged"):
        read(saved(whole.replace(optional, b"\x25\x00\x18\x03mag")))
