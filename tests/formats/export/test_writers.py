import csv

import astropy.units as u
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

from tests.readers import as_latin_1, normal, read_astropy, read_duckdb, read_stilts, run_program, values_of
from wvsdb.errors import InputError
from wvsdb.formats.export import SUFFIXES, WRITERS, Column, OutputTable
from wvsdb.formats.export.placing import whole_or_nothing
from wvsdb.formats.export.table import arrow_schema

COLUMNS = [
    Column("id", "int64", "A key.", ucd="meta.id"),
    Column(
        "period_days",
        "float64",
        "A period, with a description <so long> that it's 2 lines " * 2 + "long.",
        "d",
        "time.period",
    ),
    Column("tiny", "float64"),
    Column("short", "float64"),
    Column("n", "int16"),
    Column("name", "string", "A name."),
    Column("nothing", "string"),
]
VALUES = {
    "id": [2569127201351021166, -(2**63), None, 0, 2**53 + 1],
    "period_days": [0.1 + 0.2, 1000.0, None, -2457000.123456789, 1 / 3],
    "tiny": [1e-300, 1e22, 2.5e-7, None, 1.0],
    "short": [0.1, 12.3, -4.56, 0.0, None],
    "n": [1, None, -32767, 32767, 0],
    "name": ["\N{GREEK SMALL LETTER BETA} Lyr", 'a "b", <c> & d', None, "#1 'é' 星", "=1+1"],
    "nothing": [None] * 5,
}
IN_ASCII = VALUES | {"name": ["\\u03b2 Lyr", 'a "b", <c> & d', None, "#1 '\\xe9' \\u661f", "=1+1"]}
EXPECTED = {
    "fits": IN_ASCII,
    "mrt": IN_ASCII,
    "csv": VALUES | {"name": [*VALUES["name"][:-1], "'=1+1"]},
    **dict.fromkeys(("votable", "ecsv", "parquet"), VALUES),
}


def write(folder, file_format, columns=COLUMNS, values=VALUES, name="table"):
    """In batches of two rows, which can be read only once."""
    batches = pa.table(values, arrow_schema(columns)).to_batches(2)
    path = folder / f"{name}{SUFFIXES[file_format]}"
    WRITERS[file_format](OutputTable(columns, iter(batches), title="A title", notes=["A nöte & more"]), path)
    return path


@pytest.mark.parametrize("file_format", sorted(WRITERS.keys() - {"parquet"}))
def test_astropy_reads_equal_values(tmp_path, file_format):
    table = read_astropy(write(tmp_path, file_format))
    assert values_of(table) == EXPECTED[file_format]
    if file_format != "csv":
        assert table["period_days"].unit == u.d
    if file_format in ("votable", "ecsv", "mrt"):
        assert table["period_days"].description.split() == COLUMNS[1].description.split()
    if file_format in ("votable", "ecsv"):
        assert table["period_days"].meta["ucd"] == "time.period"


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_duckdb_reads_equal_values(tmp_path, file_format):
    assert read_duckdb(write(tmp_path, file_format)) == EXPECTED[file_format]


def test_parquet_describes_its_columns(tmp_path):
    assert pq.read_schema(write(tmp_path, "parquet")).field("period_days").metadata == {
        b"unit": b"d",
        b"ucd": b"time.period",
        b"description": COLUMNS[1].description.encode(),
    }


def test_stilts_reads_equal_values_and_the_checkers_find_nothing(tmp_path):
    names = ["fits", "votable", "csv", "mrt", "ecsv"]
    paths = [write(tmp_path, name) for name in names]
    for name, table in zip(names, read_stilts(paths, tmp_path), strict=True):
        # With no types to go by, it takes short numbers for single precision.
        guessed = {
            "name": as_latin_1(EXPECTED["csv"]["name"]),
            "short": [each and float(np.float32(each)) for each in VALUES["short"]],
        }
        misread = {"csv": guessed, "ecsv": {"name": as_latin_1(VALUES["name"])}}.get(name, {})
        assert values_of(table) == EXPECTED[name] | misread, name
        if name in ("fits", "votable", "ecsv"):
            column = table["period_days"]
            assert (column.unit, column.meta["ucd"]) == (u.d, "time.period")
            assert column.description.split() == COLUMNS[1].description.split()
    assert run_program("stilts", "votlint", paths[1]) == ""
    assert run_program("fitsverify", "-q", paths[0]).startswith("verification OK")


@given(st.lists(st.tuples(st.none() | st.floats(), st.none() | st.integers(-(2**63), 2**63 - 2)), min_size=1))
def test_every_number_keeps_every_digit(tmp_path_factory, pairs):
    folder, columns = (
        tmp_path_factory.mktemp("numbers"),
        [Column("x", "float64"), Column("n", "int64"), Column("one", "int16")],
    )
    values = {"x": [x for x, _ in pairs], "n": [n for _, n in pairs], "one": [1] * len(pairs)}
    expected = values | {"x": list(map(normal, values["x"]))}
    for file_format in ("fits", "votable", "ecsv", "mrt"):
        assert values_of(read_astropy(write(folder, file_format, columns, values))) == expected, file_format


@given(st.lists(st.text(min_size=1), min_size=1))
def test_no_text_breaks_a_row_or_runs_as_a_formula(tmp_path_factory, texts):
    texts += ["=A1", "+1", "-1", "@x", "\t=1", "\r=1", "a\n=1"]
    folder, columns = tmp_path_factory.mktemp("texts"), [Column("text", "string"), Column("n", "int32")]
    values = {"text": texts, "n": list(range(-len(texts), 0))}
    for file_format in ("fits", "votable", "ecsv", "mrt"):
        assert read_astropy(write(folder, file_format, columns, values))["n"].tolist() == values["n"], (
            file_format
        )
    with write(folder, "csv", columns, values).open(newline="", encoding="utf-8") as file:
        cells = list(csv.reader(file))[1:]
    assert cells == [
        ["'" * (text[0] in "=+-@\t\r") + text, str(n)] for text, n in zip(texts, values["n"], strict=True)
    ]


def test_booleans_and_single_precision(tmp_path):
    columns = [Column("good", "bool"), Column("mag", "float32")]
    values = {"good": [True, False, True], "mag": [12.345, None, 1e-9]}
    for file_format in WRITERS:
        path = write(tmp_path, file_format, columns, values)
        found = read_duckdb(path) if file_format in ("csv", "parquet") else values_of(read_astropy(path))
        assert found["good"] == values["good"]
        np.testing.assert_array_equal(np.float32(found["mag"]), np.float32(values["mag"]))


def test_fits_takes_any_column_names(tmp_path):
    columns = [Column(name, "int16") for name in ("?column?", "Mag", "mag")]
    path = write(tmp_path, "fits", columns, {column.name: [1] for column in columns})
    assert fits.getdata(path).names == ["_column_", "Mag", "mag_3"]
    assert run_program("fitsverify", "-q", path).startswith("verification OK")


def test_fits_refuses_to_turn_a_number_into_null(tmp_path):
    with pytest.raises(InputError, match="no value for NULL"):
        write(tmp_path, "fits", [Column("n", "int16")], {"n": [-32768, 32767, None]})


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    def refuse(path):
        raise InputError(f"{path} exists")

    def write_while_another_does():
        with whole_or_nothing(tmp_path / "table", refuse) as made:
            made.write_text("ours")
            (tmp_path / "table").write_text("theirs")

    with pytest.raises(InputError, match="exists"):
        write_while_another_does()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
