"""Exposures to and from PostgreSQL's binary arrays, without a Python object for each value."""

import struct
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from wvsdb.science.arrays import Records
from wvsdb.science.lightcurve.exposures import EXPOSURE, NO_FRAME, NO_POSITION, NOT_GIVEN

# Each field's value when it is not given. A column that holds nothing else is stored as an empty array.
_ABSENT = {
    "mjd": np.nan,
    "quality": 0,
    "frame": NO_FRAME,
    "ra_mas": NO_POSITION,
    "dec_mas": NO_POSITION,
    "mag1": np.nan,
    "err1": np.nan,
    "mag2": np.nan,
    "err2": np.nan,
    "log_rchi2_1": NOT_GIVEN,
    "log_rchi2_2": NOT_GIVEN,
    "saa_sep_cdeg": NOT_GIVEN,
}
COLUMNS = tuple(_ABSENT)
_TYPE_OIDS = {"i2": 21, "i4": 23, "i8": 20, "f4": 700, "f8": 701}
_ARRAY_HEADER_BYTES = 20  # dimensions, null flag, element type, length, lower bound


def _on_the_wire(element: DTypeLike) -> np.dtype[np.void]:
    return np.dtype([("size", ">i4"), ("value", np.dtype(element).newbyteorder(">"))])


_WIRE = {name: _on_the_wire(EXPOSURE[name]) for name in COLUMNS}
_WIRE_FLOAT8 = _on_the_wire(np.float64)
_BLANK_ROW = np.zeros(1, EXPOSURE)
for _name, _value in _ABSENT.items():
    _BLANK_ROW[_name] = _value


def decode_floats(sent: bytes) -> np.ndarray:
    """The values of `array_send` of a non-empty float8[] without NULLs."""
    return np.frombuffer(sent, _WIRE_FLOAT8, offset=_ARRAY_HEADER_BYTES)["value"]


def decode_float_rows(sent: Sequence[bytes]) -> np.ndarray:
    """The same for equally long arrays, as the rows of a matrix."""
    n_values = (len(sent[0]) - _ARRAY_HEADER_BYTES) // _WIRE_FLOAT8.itemsize
    row = np.dtype([("header", f"V{_ARRAY_HEADER_BYTES}"), ("values", _WIRE_FLOAT8, n_values)])
    return np.frombuffer(b"".join(sent), row)["values"]["value"].astype(np.float64)


def decode_exposures(sent: Sequence[bytes]) -> Records:
    """Records from `array_send` of each of `COLUMNS`."""
    rows = _BLANK_ROW.repeat((len(sent[0]) - _ARRAY_HEADER_BYTES) // _WIRE["mjd"].itemsize)
    for name, data in zip(COLUMNS, sent, strict=True):
        if len(data) > _ARRAY_HEADER_BYTES:
            rows[name] = np.frombuffer(data, _WIRE[name], offset=_ARRAY_HEADER_BYTES)["value"]
    return rows


def encode_exposures(all_rows: Sequence[Records]) -> Iterable[Sequence[bytes]]:
    """For each array of records, its `COLUMNS` as fields of a binary COPY row."""
    joined = np.frombuffer(b"".join([rows.tobytes() for rows in all_rows]), EXPOSURE)
    counts = [len(rows) for rows in all_rows]
    starts = np.cumsum([0, *counts[:-1]])
    return zip(*(_encode_column(name, joined[name].copy(), starts, counts) for name in COLUMNS), strict=True)


def _encode_column(name: str, values: np.ndarray, starts: np.ndarray, counts: list[int]) -> Iterator[bytes]:
    oid = _TYPE_OIDS[values.dtype.str[1:]]
    given_values = ~np.isnan(values) if values.dtype.kind == "f" else values != _ABSENT[name]
    is_given = np.logical_or.reduceat(np.append(given_values, False), starts)
    is_given |= name == "quality"  # its bits are tested in SQL, where NULL would not read as 0
    wire = np.empty(len(values), _WIRE[name])
    wire["size"], wire["value"] = values.itemsize, values
    data, step = wire.view(np.uint8).data, wire.itemsize
    empty = struct.pack(">4i", 12, 0, 0, oid)
    for start, count, given in zip(starts.tolist(), counts, is_given.tolist(), strict=True):
        if given and count:
            header = struct.pack(">6i", _ARRAY_HEADER_BYTES + count * step, 1, 0, oid, count, 1)
            yield header + data[start * step : (start + count) * step]
        else:
            yield empty
