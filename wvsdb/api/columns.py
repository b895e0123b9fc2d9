"""Lists of values to astropy Tables."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from astropy.table import Table

from wvsdb.columns import Field, Row, unit_in

_FILLERS: dict[type, Any] = {int: 0, float: np.nan, bool: False, str: ""}


def make_table(
    names: Sequence[str],
    columns: Iterable[Sequence[Any]],
    kinds: Iterable[type],
    comments: Iterable[str | None],
) -> Table:
    table = Table([_array(*each) for each in zip(columns, kinds, strict=True)], names=names, copy=False)
    for column, comment in zip(table.itercols(), comments, strict=True):
        unit = unit_in(comment)
        column.unit, column.description = unit or None, comment and comment.removesuffix(f" [{unit}]")
    return table


def table_of(fields: Sequence[Field], rows: Sequence[Row]) -> Table:
    names = [field.name for field in fields]
    columns = ([row[name] for row in rows] for name in names)
    return make_table(names, columns, (field.kind for field in fields), (field.comment for field in fields))


def _array(values: Sequence[Any], kind: type) -> np.ndarray:
    """None is masked. A list of text, such as `flags`, is joined by commas so that any format can store it."""
    data: np.ndarray = np.fromiter(values, object, len(values))
    mask = np.fromiter(map(operator.is_, values, itertools.repeat(None)), bool, len(values))
    if kind is list:
        data, kind = np.array([",".join(map(str, value or ())) for value in values], object), str
    elif kind is Decimal:
        is_whole = all(value.as_tuple().exponent == 0 and abs(value) < 2**63 for value in data[~mask])
        kind = int if is_whole else float
    if kind in _FILLERS:
        data[mask] = _FILLERS[kind]
        data = data.astype(kind)
    return np.ma.MaskedArray(data, mask) if mask.any() else data
