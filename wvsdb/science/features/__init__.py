"""The numbers that describe a light curve. numba is imported only when `measure` is."""

from typing import TYPE_CHECKING, Any

from wvsdb.science.features.registry import (
    EXTENDED_FEATURES,
    FEATURE_INDEX,
    FEATURE_VERSION,
    FEATURES,
    PAPER_FEATURES,
    Feature,
    Measurement,
)

if TYPE_CHECKING:
    from wvsdb.science.features.measuring import measure

__all__ = [
    "EXTENDED_FEATURES",
    "FEATURES",
    "FEATURE_INDEX",
    "FEATURE_VERSION",
    "PAPER_FEATURES",
    "Feature",
    "Measurement",
    "measure",
]


def __getattr__(name: str) -> Any:
    if name != "measure":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wvsdb.science.features import measuring

    return measuring.measure
