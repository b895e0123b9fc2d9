"""The numbers that describe a light curve. Importing this package compiles and loads no kernel."""

from wvsdb.science.features.registry import (
    EXTENDED_FEATURES,
    FEATURE_INDEX,
    FEATURE_VERSION,
    FEATURES,
    PAPER_FEATURES,
    Feature,
    Measurement,
)

__all__ = [
    "EXTENDED_FEATURES",
    "FEATURES",
    "FEATURE_INDEX",
    "FEATURE_VERSION",
    "PAPER_FEATURES",
    "Feature",
    "Measurement",
]
