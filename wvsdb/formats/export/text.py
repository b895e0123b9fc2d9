"""Whole columns as text, without a Python object for each value."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wvsdb.formats.export.table import Array
from wvsdb.formats.table.arrow import from_texts

ESCAPES_NOTE = (
    "Characters that this format cannot hold are written as \\xNN, \\uNNNN or \\UNNNNNNNN (Unicode)."
)
_NOT_PRINTABLE_ASCII = re.compile("[^ -~]")
# XML forbids most of these, and the others end a line for some reader.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def escaped(text: str, *, to_ascii: bool) -> str:
    """Text with escapes in place of control characters and, for an ASCII format, of all that it lacks."""
    return (_NOT_PRINTABLE_ASCII if to_ascii else _CONTROLS).sub(_escape, text)


def characters(strings: Array) -> NDArray[np.uint8]:
    """The bytes of all the strings, end to end."""
    _, offsets, data = strings.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return np.frombuffer(data or b"", np.uint8)[start:end]


def is_printable_ascii(strings: Array) -> bool:
    codes = characters(strings)
    return not len(codes) or bool(codes.min() >= ord(" ") and codes.max() <= ord("~"))


def escaped_column(strings: Array, *, to_ascii: bool) -> Array:
    if is_printable_ascii(strings):
        return strings
    return pa.array([text and escaped(text, to_ascii=to_ascii) for text in strings.to_pylist()], pa.string())


def number_text(numbers: Array) -> Array:
    """The shortest text that reads back as the same number, spelt as VOTable, Java and Python all take it."""
    text = numbers.cast(pa.string())
    if pa.types.is_floating(numbers.type) and not pc.all(pc.is_finite(numbers), min_count=0).as_py():
        text = pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
    return text


def join(*parts: Array | str, separator: str = "") -> Array:
    """Row by row; null if any part is."""
    return pc.binary_join_element_wise(*map(_as_arrow, (*parts, separator)))


def lines(
    cells: Sequence[Array], separator: str, start: str = "", end: str = "\n", null: str = ""
) -> memoryview:
    """A line for each row, as bytes."""
    joined = pc.binary_join_element_wise(
        *cells, _as_arrow(separator), null_handling="replace", null_replacement=null
    )
    return characters(join(start, joined, end)).data


def _as_arrow(part: Array | str) -> Array:
    """Given a `str`, Arrow would import pandas."""
    return from_texts([part])[0] if isinstance(part, str) else part


def longest(strings: Array) -> int:
    """In bytes."""
    return int(pc.max(pc.binary_length(strings)).as_py() or 0)
