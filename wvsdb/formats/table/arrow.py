"""Move arrays between numpy and Arrow through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes half a second.
"""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from wvsdb.science.arrays import Floats, Mask

Array: TypeAlias = Any  # pyarrow ships no types
Bytes = NDArray[np.uint8]
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())


def values(array: Array, dtype: DTypeLike) -> NDArray[Any]:
    """A read-only view of fixed-width values. What it holds under a null is arbitrary."""
    if len(array) == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def is_valid(array: Array) -> Mask:
    return _bits(array, 0) if array.null_count else np.ones(len(array), bool)


def is_true(array: Array) -> Mask:
    return _bits(array, 1) & _bits(array, 0) if array.null_count else _bits(array, 1)


def floats(array: Array) -> Floats:
    """Numbers as float64, with NaN for null. Text that is no number raises `pa.ArrowInvalid`."""
    numbers = values(pc.call_function("cast", [array], _TO_FLOAT), np.float64)
    return np.where(is_valid(array), numbers, np.nan) if array.null_count else numbers


def filled(array: Array, dtype: DTypeLike, fill: int) -> NDArray[Any]:
    numbers = values(array, dtype)
    return np.where(is_valid(array), numbers, fill) if array.null_count else numbers


def from_numpy(numbers: NDArray[Any], missing: Mask | None = None) -> Array:
    native = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("="))
    buffers = [None if missing is None else _bitmap(~missing), pa.py_buffer(native)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(native.dtype), len(native), buffers)


def from_texts(texts: Sequence[str]) -> Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def from_fixed_width(matrices: Sequence[Bytes]) -> Array:
    """Text from matrices of ASCII bytes, one row a value."""
    n_rows, widths = zip(*[cells.shape for cells in matrices], strict=True)
    # As one item a row, since numpy copies bytes one at a time.
    data = b"".join([cells.view(_item(cells.shape[1])).tobytes() for cells in matrices if cells.size])
    offsets = np.repeat(np.array([0, *widths], np.int32), [1, *n_rows]).cumsum(dtype=np.int32)
    return pa.StringArray.from_buffers(sum(n_rows), pa.py_buffer(offsets), pa.py_buffer(data))


def with_nulls(text: Array, missing: Mask) -> Array:
    """The same text, null also where `missing`."""
    valid = np.zeros(text.offset + len(text), bool)
    valid[text.offset :] = is_valid(text) & ~missing
    buffers = [_bitmap(valid), *text.buffers()[1:]]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def text_offsets(text: Array) -> NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, text.offset * 4)


def leading_bytes(text: Array, width: int) -> Bytes:
    """The first bytes of every value, one row a byte position, with 0 past a value's end."""
    offsets = text_offsets(text)
    lengths = np.where(is_valid(text), np.diff(offsets), 0)
    if not lengths.any():
        return np.zeros((width, len(text)), np.uint8)
    data = np.frombuffer(text.buffers()[2], np.uint8)
    place = np.arange(width)[:, None]
    leading: Bytes = data.take(offsets[:-1] + place, mode="clip") * (place < lengths)
    return leading


@functools.lru_cache(maxsize=64)
def _item(n_bytes: int) -> np.dtype[np.void]:
    return np.dtype((np.void, n_bytes))


def _bits(array: Array, buffer: int) -> Mask:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _bitmap(mask: Mask) -> Any:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
