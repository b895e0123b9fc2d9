import gzip
from collections import Counter

import pandas as pd
import pytest
from astropy.coordinates import SkyCoord

from wvsdb.errors import InputError
from wvsdb.formats.labels.catalogues import CATALINA
from wvsdb.formats.labels.reader import read_labels
from wvsdb.formats.labels.types import Meaning, Vocabulary
from wvsdb.science.classes import BUILT_IN_CLASSES

VOCABULARY = Vocabulary({entry.code: entry.parent for entry in BUILT_IN_CLASSES})


def labels_of(path, origin, catalogue=None):
    file = read_labels(path, catalogue)
    assert (file.catalogue and file.catalogue.origin) == origin
    return list(file.labels(VOCABULARY))


def fixed_width(width, cells):
    """A line with each text at its first byte, counted from 1 as a CDS ReadMe does."""
    line = " " * width
    for byte, text in cells.items():
        line = line[: byte - 1] + text + line[byte - 1 + len(text) :]
    return line.rstrip() + "\n"


def test_native_gcvs_against_its_bars(public_data):
    path = public_data / "catalogues/gcvs5_excerpt.txt"
    rows = [line.split("|") for line in path.read_text().splitlines()]
    rows = [row for row in rows if row[3].strip()]
    labels = labels_of(path, "GCVS")
    assert [(label.object_id, label.type) for label in labels] == [
        (" ".join(row[1].strip("*").split()), row[3].strip()) for row in rows
    ]
    places = SkyCoord(["J" + row[2].replace(" ", "") for row in rows], unit=("hourangle", "deg"))
    assert [label.ra for label in labels] == pytest.approx(places.ra.deg)
    assert [label.dec for label in labels] == pytest.approx(places.dec.deg)
    periods = [row[10].replace(":", "").strip() for row in rows]
    assert [label.period_days for label in labels] == [
        float(text) if text.replace(".", "").isdigit() else None for text in periods
    ]


def test_gcvs_as_a_table(public_data):
    rows = pd.read_csv(public_data / "catalogues/gcvs.csv.gz", keep_default_na=False, dtype=str)
    labels = labels_of(public_data / "catalogues/gcvs.csv.gz", "GCVS")
    assert [label.type for label in labels] == [text.strip() for text in rows.vartype if text]
    assert sum(label.type == "NA" and label.meaning.class_code == "IRR" for label in labels) == 196
    assert sum(label.ra is None for label in labels) == ((rows.ra_deg == "") & (rows.vartype != "")).sum()


def test_catalina_agrees_with_the_table_of_its_light_curves(public_data):
    native = {
        label.object_id: label
        for label in labels_of(public_data / "catalogues/SSS_Per_Tab.txt.gz", "Catalina")
    }
    own = labels_of(public_data / "catalina_south/objects.csv", None)
    assert len(native) == 37_745
    assert [label.meaning for label in own] == [native[label.object_id].meaning for label in own]
    classes = Counter(label.meaning.class_code for label in own)
    assert (classes["EW"], classes["EA"], classes["RRAB"], classes[None]) == (18_803, 4_509, 4_325, 0)


@pytest.mark.parametrize(
    ("folder", "unmapped"), [("wise", {"E"}), ("eros_lmc", {"binary"}), ("stripe82_rrlyrae", set())]
)
def test_own_tables(public_data, folder, unmapped):
    labels = labels_of(public_data / folder / "objects.csv", None)
    assert len(labels) == pd.read_csv(public_data / folder / "objects.csv")["class"].count()
    assert {label.type for label in labels if label.meaning.class_code is None} == unmapped


GCVS_AT_CDS = {
    1: "990001",
    9: "V0001 Abc",
    21: "123000.00 -001500.0",
    42: "RRAB",
    112: "    0.5000000000",
    227: "V1",
}
VSX_AT_CDS = {
    1: "      17",
    10: "V0001 Abc",
    41: "0",
    43: "187.50000",
    53: " -0.25000",
    63: "RRAB",
    159: "     0.500000000000",
}


@pytest.mark.parametrize(
    ("origin", "name", "text"),
    [
        ("GCVS", "V0001 Abc", fixed_width(238, GCVS_AT_CDS)),
        ("GCVS", "R Abc", "GCVS\tRAJ2000\tDEJ2000\tVarType\tPeriod\n \t\"h:m:s\"\t\"d:m:s\"\t \td\n"
            "----\t---\t---\t---\t---\nR     Abc\t12 30 00.00\t-00 15 00.0\tRRAB  \t 0.5\n"),
        ("VSX", "V0001 Abc", fixed_width(209, VSX_AT_CDS)),
        ("VSX", "R Abc", "OID,Name,V,Type,Period,RAJ2000,DEJ2000\n17,R Abc,0,RRAB,0.5,187.5,-0.25\n"),
        ("ASAS", "123000-0015.0", "#ID PER HJD0 VMAX VAMP TYPE\n123000-0015.0 0.5 1870.1 11.2 0.9 RRAB - -\n"),
        ("ASAS", "123000-0015.0", "ASAS,Per,Class,GCVS,_RA,_DE\n123000-0015.0,0.5,RRAB,,187.5,-0.25\n"),
        ("MACHO", "1.3441.25", "Field,Tile,Seqn,Class,rPer,bPer,RAJ2000,DEJ2000\n1,3441,25,1,0.5,0.6,187.5,-0.25\n"),
        (None, "M\xe9 1", "name,ra,dec,type,period\n,-,-,,-\nMe\u0301\xa01,187.5,-0.25,RRAB,0.5\n"),
        (None, None, "My stars;;;\nRA;Dec;Type;Period (h)\n12:30:00;-0:15:00;RRab;12,0\n"),
    ],
)  # fmt: skip
def test_one_made_up_star_in_each_form(saved, origin, name, text):
    (label,) = labels_of(saved(text), origin)
    assert label[:4] == (name, None, 187.5, -0.25)
    assert (label.meaning, label.period_days) == (Meaning("RRAB"), 0.5)


def test_flags_on_the_star_and_its_period(saved):
    text = fixed_width(209, VSX_AT_CDS | {41: "1"}) + fixed_width(209, VSX_AT_CDS | {157: ">"})
    suspected, limited = labels_of(saved(text), "VSX")
    assert (suspected.meaning.doubt, limited.meaning.doubt, limited.period_days) == ("uncertain", None, None)


def test_a_truncated_catalogue_is_refused(public_data, saved):
    for name, opener, n_lost in (("gcvs5_excerpt.txt", open, 118), ("SSS_Per_Tab.txt.gz", gzip.open, 15)):
        with opener(public_data / "catalogues" / name, "rb") as file:
            text = b"".join(file.readlines()[:5])
        with pytest.raises(InputError, match=r"row 5.*truncated"):
            list(read_labels(saved(text[:-n_lost])).labels(VOCABULARY))


def test_codes_of_another_catalogue_are_not_taken_for_catalinas(saved):
    with pytest.raises(InputError, match=r"median period of 0\.33"):
        labels_of(saved("ra,dec,Per,Cl\n" + "1,2,0.33,1\n" * 20), "Catalina", CATALINA)


def test_a_title_is_skipped_but_not_a_damaged_first_row(saved):
    row = fixed_width(238, GCVS_AT_CDS)
    assert len(labels_of(saved("The catalogue\n" + row), "GCVS")) == 1
    with pytest.raises(InputError, match="row 1"):
        labels_of(saved(row[:20] + row[23:] + row), "GCVS")


@pytest.mark.parametrize("column", ["period_h", "P_hours", "Period (h)"])
def test_periods_in_hours(saved, column):
    assert [label.period_days for label in labels_of(saved(f"name,type,{column}\nA,EA,12\n"), None)] == [0.5]
