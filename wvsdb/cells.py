"""A value as the text of a cell, the same in printed and in exported tables."""

import json
import math
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict):
        return json.dumps(value)
    return ",".join(map(cell_text, value)) if isinstance(value, list | tuple) else str(value)


def spreadsheet_text(value: Any) -> str:
    """For CSV: text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = cell_text(value)
    holds_text = isinstance(value[0] if isinstance(value, list | tuple) and value else value, str)
    return f"'{text}" if holds_text and text.startswith(FORMULA_STARTS) else text
