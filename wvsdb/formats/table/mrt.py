"""The machine-readable tables of journals and of CDS, with their byte-by-byte description at the top."""

from pathlib import Path

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.table.fits import strictly_through_astropy, to_arrow
from wvsdb.formats.table.model import Table, columns_named
from wvsdb.formats.table.streams import damaged, open_bytes

SIGNATURE = b"\nByte-by-byte Description of file"
MAX_BYTES = 100_000_000  # astropy reads the whole table


def open_mrt(path: Path) -> Table:
    from astropy.io import ascii

    with open_bytes(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{path}: a machine-readable table may have {MAX_BYTES // 10**6} MB. Give it as FITS or CSV."
        )
    lines = content.decode(errors="replace").splitlines()
    if not content.endswith((b"\n", b"\r")) and len(lines[-1]) < len(lines[-2]):
        raise damaged(path, "its last row ends early")
    with strictly_through_astropy(path):
        table = ascii.read(lines, format="mrt", guess=False)
    cells = list(table.itercols())
    return Table(
        path,
        columns_named(table.colnames, [str(each.unit or "") for each in cells]),
        lambda columns: [
            [to_arrow(path, c, np.array(cells[c.index]), np.ma.getmaskarray(cells[c.index])) for c in columns]
        ],
    )
