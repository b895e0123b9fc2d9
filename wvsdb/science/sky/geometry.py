"""Separations, neighbours and names. Working on vectors leaves no special case at RA 0 or the poles."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.arrays import Floats, Ints

ARCSEC_PER_RAD = 180 * 3600 / math.pi
_AXIS_BITS = 20
_SMALLEST_CUBE_ARCSEC = 0.5  # the sphere's diameter in cubes must fit _AXIS_BITS


def vectors_arcsec(ra_deg: ArrayLike, dec_deg: ArrayLike) -> Floats:
    """Points (last axis x, y, z) on a sphere of such a size that short distances are in arcsec."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    from_axis = ARCSEC_PER_RAD * np.cos(dec)
    axes = np.broadcast_arrays(from_axis * np.cos(ra), from_axis * np.sin(ra), ARCSEC_PER_RAD * np.sin(dec))
    return np.stack(axes, axis=-1)


def squared_length(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return squares


def separation_arcsec(ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike) -> Floats:
    """The angle between positions given in degrees, which broadcast. Accurate at any size."""
    one, other = vectors_arcsec(ra1, dec1), vectors_arcsec(ra2, dec2)
    half_angle = np.arctan2(np.sqrt(squared_length(one - other)), np.sqrt(squared_length(one + other)))
    angle: Floats = 2 * ARCSEC_PER_RAD * half_angle
    return angle


def pairs_within(ra: ArrayLike, dec: ArrayLike, radius_arcsec: float) -> tuple[Ints, Ints]:
    """Indices i < j of every two positions (degrees) within the radius. A NaN position has no pair."""
    return close_pairs(vectors_arcsec(ra, dec), _chord_arcsec(radius_arcsec))


def matches_within(
    ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike, radius_arcsec: float
) -> tuple[Ints, Ints]:
    """Indices into the first and the second list of every match within the radius."""
    return close_matches(vectors_arcsec(ra1, dec1), vectors_arcsec(ra2, dec2), _chord_arcsec(radius_arcsec))


def close_pairs(points: Floats, distance_arcsec: float) -> tuple[Ints, Ints]:
    """`pairs_within` for the result of `vectors_arcsec`."""
    first, second = close_matches(points, points, distance_arcsec)
    once = first < second
    return first[once], second[once]


def cube_keys(points: Floats, side_arcsec: float) -> Ints:
    """A number for the cube of a grid that holds each point. Cubes adjacent in z differ by one."""
    cubes = ((points + ARCSEC_PER_RAD) / side_arcsec).astype(np.int64) + 1
    return (cubes[:, 0] << 2 * _AXIS_BITS) | (cubes[:, 1] << _AXIS_BITS) | cubes[:, 2]


def iau_name(ra_deg: float, dec_deg: float) -> str:
    """`Jhhmmss.ss+ddmmss.s`, truncated as the IAU asks."""
    # Rounding far below the last digit keeps 10.1 degrees from being truncated as 10.0999...
    centiseconds = int(round(ra_deg % 360 * 24_000, 5)) % 8_640_000
    deciarcsec = int(round(abs(dec_deg) * 36_000, 5))
    hours = f"{centiseconds // 360_000:02}{centiseconds // 6000 % 60:02}{centiseconds % 6000 / 100:05.2f}"
    degrees = f"{deciarcsec // 36_000:02}{deciarcsec // 600 % 60:02}{deciarcsec % 600 / 10:04.1f}"
    return f"J{hours}{'-' if dec_deg < 0 else '+'}{degrees}"


def _chord_arcsec(radius_arcsec: float) -> float:
    return 2 * ARCSEC_PER_RAD * math.sin(min(radius_arcsec / ARCSEC_PER_RAD, math.pi) / 2)


def close_matches(one: Floats, other: Floats, distance_arcsec: float) -> tuple[Ints, Ints]:
    """`matches_within` for the result of `vectors_arcsec`."""
    side_arcsec = max(distance_arcsec, _SMALLEST_CUBE_ARCSEC)
    rows, keys = _sorted_by_cube(one, side_arcsec)
    other_rows, other_keys = (rows, keys) if other is one else _sorted_by_cube(other, side_arcsec)
    found = []
    for step in [(x << 2 * _AXIS_BITS) + (y << _AXIS_BITS) for x in (-1, 0, 1) for y in (-1, 0, 1)]:
        starts = other_keys.searchsorted(keys + (step - 1))
        counts = other_keys.searchsorted(keys + (step + 2)) - starts
        first = rows.repeat(counts)
        second = other_rows[np.arange(len(first)) + (starts - counts.cumsum() + counts).repeat(counts)]
        near = squared_length(one.take(first, 0) - other.take(second, 0)) <= distance_arcsec**2
        found.append((first[near], second[near]))
    return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])


def _sorted_by_cube(points: Floats, side_arcsec: float) -> tuple[Ints, Ints]:
    rows = np.flatnonzero(np.isfinite(points[:, 0]))
    keys = cube_keys(points.take(rows, 0), side_arcsec)
    order = keys.argsort()
    return rows[order], keys[order]
