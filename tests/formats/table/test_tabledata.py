"""The quick reader of VOTable rows, against astropy's."""

import io

import numpy as np
import pytest
from astropy.io import votable
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.formats.table import open_table, tabledata

CELLS = st.tuples(
    st.none() | st.floats(allow_nan=False),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.floats(-100, 100, width=32),
    st.text("aZ09+-.", max_size=5),
)
FIELDS = '<FIELD name="n" datatype="int"><VALUES null="-9"/></FIELD><FIELD name="s" datatype="char" arraysize="*"/>'


@given(st.lists(CELLS, min_size=1, max_size=12))
def test_plain_rows_are_read_as_astropy_reads_them(rows):
    kinds = (np.float64, np.int64, np.float32)
    *numbers, texts = zip(*rows, strict=True)
    columns = [
        MaskedColumn([cell or 0 for cell in cells], mask=[cell is None for cell in cells], dtype=kind)
        for cells, kind in zip(numbers, kinds, strict=True)
    ]
    Table([*columns, np.array(texts, "U5")]).write(stream := io.BytesIO(), format="votable")
    expected = votable.parse_single_table(io.BytesIO(stream.getvalue()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tabledata, "_BLOCK_BYTES", 300)
        blocks = tabledata.plain_rows(stream.getvalue(), expected.fields)
    for index, name in enumerate(expected.array.dtype.names):
        assert [cell for block in blocks for cell in block[index].to_pylist()] == expected.array[
            name
        ].tolist()


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("<TR><TD>-9</TD><TD> a b </TD></TR>", [None, "a b"]),
        ("<TR><TD>0x1F</TD><TD>a &amp; b</TD></TR>", ["31", "a & b"]),
        ("<TR><TD>+7</TD><TD><![CDATA[<TD>]]></TD></TR>", ["7", "<TD>"]),
        ("<!-- <TR><TD>1</TD><TD>x</TD></TR> --><TR ID='r'><TD>2</TD><TD /></TR>", ["2", None]),
    ],
)
def test_any_other_markup_is_still_read(tmp_path, row, expected):
    rows = f"<DATA><TABLEDATA>{row}</TABLEDATA></DATA>"
    (path := tmp_path / "reply.xml").write_text(
        f"<VOTABLE><RESOURCE><TABLE>{FIELDS}{rows}</TABLE></RESOURCE></VOTABLE>"
    )
    table = open_table(path)
    (chunk,) = table.chunks(table.columns)
    assert [cell for column in table.columns for cell in chunk.texts(column)] == expected
