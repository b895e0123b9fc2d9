"""Recognise a file by its content."""

import codecs
import html
import os
import re
from pathlib import Path

from wvsdb.errors import InputError
from wvsdb.formats.table import mrt
from wvsdb.formats.table.delimited import open_delimited, open_ecsv
from wvsdb.formats.table.fits import open_fits
from wvsdb.formats.table.ipac import open_ipac
from wvsdb.formats.table.model import Table
from wvsdb.formats.table.parquet import open_parquet
from wvsdb.formats.table.streams import HEAD_BYTES, open_bytes, refusing_damage
from wvsdb.formats.table.votable import open_votable

_SUPPORTED = "Give an IPAC, CSV, ECSV, VOTable, FITS or Parquet table, which may be gzipped."
_OTHER_FORMATS = {
    (
        b"PK\x03\x04",
        b"\xd0\xcf\x11\xe0",
    ): "it is a zip archive or a spreadsheet. Unpack it, or save it as CSV.",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "it is compressed, but not with gzip. Unpack it first.",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "it is UTF-16 text. Save it as UTF-8.",
    (b"{", b"[{"): f"it is JSON. {_SUPPORTED}",
}


def open_table(path: str | os.PathLike[str]) -> Table:
    """Read a table's header. Raises `InputError`, saying what the file is, if it is no table."""
    path = path if isinstance(path, Path) else Path(path)
    with refusing_damage(path):
        head = read_head(path)
        if head.startswith(b"PAR1"):
            return open_parquet(path)
        if head.startswith(b"SIMPLE  ="):
            return open_fits(path)
        start = head.removeprefix(codecs.BOM_UTF8).lstrip()
        if cause := _why_no_table(start):
            raise InputError(f"{path}: {cause}")
        if start.startswith(b"<"):
            return open_votable(path)
        if mrt.SIGNATURE in start:
            return mrt.open_mrt(path)
        if start.startswith(b"# %ECSV"):
            table = open_ecsv(path, head)
        else:
            table = open_ipac(path, head) or open_delimited(path, head)
        table.is_small = len(head) < HEAD_BYTES
        return table


def read_head(path: Path) -> bytes:
    """The first bytes of a file, uncompressed."""
    with refusing_damage(path):
        if not path.is_file():
            raise InputError(f"{path}: {'it is not a file' if path.exists() else 'there is no such file'}.")
        with open_bytes(path) as stream:
            return stream.read(HEAD_BYTES)


def _why_no_table(start: bytes) -> str | None:
    if not start:
        return "it is empty, without even a header. Download or export it again."
    for signatures, cause in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            return cause
    if b"\0" in start:
        return f"it is binary data or damaged text. {_SUPPORTED}"
    if start.startswith(b"[struct stat="):
        reply = start[:300].decode(errors="replace").splitlines()[0]
        return f"it is an error reply from IRSA, not a table: {reply}. Correct the query and run it again."
    if start.startswith(b"<") and not re.search(rb"<(\w+:)?VOTABLE", start):
        page = re.sub(r"(?is)<(script|style).*?(</\1>|\Z)|<[^<>]*>", " ", start.decode(errors="replace"))
        words = " ".join(html.unescape(page).split())[:200]
        return (
            f"it is a web page, such as an archive's error reply, not a table: {words!r}. Download it again."
        )
    return None
