"""Positions on the sky, and the grouping of detections into sources."""

from wvsdb.science.sky.geometry import iau_name, matches_within, pairs_within, separation_arcsec

__all__ = ["iau_name", "matches_within", "pairs_within", "separation_arcsec"]
