"""Lists of values to astropy columns."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn

from wvsdb.columns import unit_in

_FILLERS: dict[type, Any] = {int: 0, float: np.nan, bool: False, str: ""}


def make_column(name: str, values: Sequence[Any], kind: type, comment: str | None) -> Column:
    """None is masked. A list of text, such as `flags`, is joined by commas so that any format can store it."""
    mask = [value is None for value in values]
    if kind is list:
        values, kind = [",".join(map(str, value or ())) for value in values], str
    elif kind is Decimal:
        is_whole = all(
            value is None or (value.as_tuple().exponent == 0 and abs(value) < 2**63) for value in values
        )
        kind = int if is_whole else float
    if kind in _FILLERS:
        data: np.ndarray = np.array([_FILLERS[kind] if value is None else value for value in values], kind)
    else:
        data = np.fromiter(values, object, len(values))
    unit = unit_in(comment)
    details = {
        "name": name,
        "unit": unit or None,
        "description": comment and comment.removesuffix(f" [{unit}]"),
    }
    return MaskedColumn(data, mask=mask, **details) if any(mask) else Column(data, **details)
