"""The model file: a JSON header and compressed arrays, under a checksum. Nothing in it can run.

    magic, format version, header length, SHA-256 | header | table of arrays' shapes | one zlib stream each

The checksum covers the content before compression, so it does not depend on the zlib in use.
"""

import hashlib
import json
import math
import struct
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wvsdb.errors import ModelError

FORMAT_VERSION = 1
MAX_FILE_BYTES = 256 << 20  # before and after decompression
MAX_HEADER_BYTES = 1 << 20

Arrays = Mapping[str, NDArray[Any]]
_MAGIC = b"WVSDBMDL"
_PREAMBLE = struct.Struct("<8sII32s")
_ENTRY = struct.Struct("<III")  # rows, columns, compressed bytes


def checksum(header: Mapping[str, Any], arrays: Arrays) -> bytes:
    return _checksum(_header_bytes(header), arrays)


def pack(header: Mapping[str, Any], arrays: Arrays) -> bytes:
    """The file for two-dimensional, little-endian `arrays`."""
    text = _header_bytes(header)
    if len(text) > MAX_HEADER_BYTES or sum(array.nbytes for array in arrays.values()) > MAX_FILE_BYTES:
        raise ModelError(
            f"The model is past the limit of {MAX_FILE_BYTES >> 20} MB. Use fewer stars or trees."
        )
    streams = [zlib.compress(_byte_planes(array)) for array in arrays.values()]
    table = [_ENTRY.pack(*a.shape, len(stream)) for a, stream in zip(arrays.values(), streams, strict=True)]
    preamble = _PREAMBLE.pack(_MAGIC, FORMAT_VERSION, len(text), _checksum(text, arrays))
    return b"".join([preamble, text, *table, *streams])


def unpack(data: bytes, dtypes: Mapping[str, str]) -> tuple[Any, Arrays, bytes]:
    """The header, the arrays named in `dtypes`, and the checksum. Raises ValueError on damage."""
    if len(data) > MAX_FILE_BYTES:
        raise ModelError(f"The model file is past the limit of {MAX_FILE_BYTES >> 20} MB.")
    if len(data) < _PREAMBLE.size or data[: len(_MAGIC)] != _MAGIC:
        raise ModelError("This is not a wvsdb model file. `wvsdb models export` writes them.")
    _, version, header_size, stated_checksum = _PREAMBLE.unpack_from(data)
    if version != FORMAT_VERSION:
        raise ModelError(
            f"The model file has format {version}, and this wvsdb reads format {FORMAT_VERSION}. "
            "Use the wvsdb that wrote it, or train the model again."
        )
    table_start = _PREAMBLE.size + header_size
    position = table_start + _ENTRY.size * len(dtypes)
    if header_size > MAX_HEADER_BYTES or position > len(data):
        raise ValueError("its header is cut short")
    view, arrays, budget = memoryview(data), {}, MAX_FILE_BYTES
    entries = _ENTRY.iter_unpack(view[table_start:position])
    for (name, dtype), (n_rows, n_columns, size) in zip(dtypes.items(), entries, strict=True):
        budget -= n_rows * n_columns * np.dtype(dtype).itemsize
        if budget < 0:
            raise ValueError(f"its arrays are past the limit of {MAX_FILE_BYTES >> 20} MB")
        arrays[name] = _inflate(view[position : position + size], (n_rows, n_columns), np.dtype(dtype))
        position += size
    text = bytes(view[_PREAMBLE.size : table_start])
    if position != len(data) or _checksum(text, arrays) != stated_checksum:
        raise ValueError("its checksum does not match")
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite), arrays, stated_checksum
    except RecursionError as error:
        raise ValueError("its header is nested too deeply") from error


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("its header holds a number that is not finite")
    return number


def _header_bytes(header: Mapping[str, Any]) -> bytes:
    return json.dumps(header, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def _checksum(header: bytes, arrays: Arrays) -> bytes:
    digest = hashlib.sha256(header)
    for array in arrays.values():
        digest.update(struct.pack("<II", *array.shape))
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def _byte_planes(array: NDArray[Any]) -> bytes:
    """Column by column, all first bytes, then all second bytes: like values then compress well."""
    return np.ascontiguousarray(array).view(np.uint8).T.tobytes()


def _inflate(stream: memoryview, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    n_bytes = math.prod(shape) * dtype.itemsize
    inflater = zlib.decompressobj()
    try:
        planes = inflater.decompress(stream, n_bytes + 1)
    except zlib.error as error:
        raise ValueError("an array does not decompress") from error
    if len(planes) != n_bytes or not inflater.eof or shape[1] == 0:
        raise ValueError("an array has the wrong size")
    by_plane = np.frombuffer(planes, np.uint8).reshape(shape[1], dtype.itemsize, shape[0])
    array = np.empty(shape, dtype)
    by_value = array.view(np.uint8).reshape(*shape, dtype.itemsize)
    for byte in range(dtype.itemsize):
        by_value[:, :, byte] = by_plane[:, byte].T
    return array
