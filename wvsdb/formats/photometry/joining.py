"""Join the curves that are one star, as loading them into a database would."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.sources import SourceTable
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.loads import merge_curves
from wvsdb.science.lightcurve.sameness import (
    OTHER_STAR_GAP_MAG,
    SAME_ID_RADIUS_ARCSEC,
    UNRESOLVED_ARCSEC,
    WISE_RADIUS_ARCSEC,
    bands_of,
    brightness_gap_mag,
    close_pairs,
    is_twin,
    is_wise,
    later_twins,
    match_radius_arcsec,
)
from wvsdb.science.sky import separation_arcsec


def join_twins(curves: list[LightCurve], path: Path) -> list[LightCurve]:
    """Join a file's ids that are one star."""
    try:
        twins = later_twins(curves)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    stars = dict(enumerate(curves))
    joined_to: dict[int, int] = {}
    for later, earlier in sorted(twins.items()):
        first = joined_to.get(earlier, earlier)
        if is_twin(stars[later], bands_of(stars[first])):
            stars[first], joined_to[later] = merge_curves([stars[first], stars.pop(later)]), first
    return list(stars.values())


def join_files(by_file: dict[Path, list[LightCurve]], table: SourceTable | None) -> list[LightCurve]:
    """Join curves of different files by their id in one data set, then by position, nearest first."""
    curves = [curve for stars in by_file.values() for curve in stars]
    if len(by_file) < 2:
        return curves
    file_of = [path for path, stars in by_file.items() for _ in stars]
    datasets = [None if table else path.absolute().parent for path in file_of]
    group_of = [{path: index} for index, path in enumerate(file_of)]
    for i, j in (*_same_ids(curves, datasets), *_same_places(curves, table)):
        if not group_of[i].keys() & group_of[j].keys():
            joined = group_of[i] | group_of[j]
            for member in joined.values():
                group_of[member] = joined
    return [
        merge_curves([curves[member] for member in sorted(group.values())])
        for index, group in enumerate(group_of)
        if index == min(group.values())
    ]


def _same_ids(curves: list[LightCurve], datasets: list[Path | None]) -> Iterator[tuple[int, int]]:
    """Ids that come again, unless far away or, with no position to tell, at another brightness."""
    known: dict[tuple[Path | None, str], int] = {}
    for index, (curve, dataset) in enumerate(zip(curves, datasets, strict=True)):
        if not curve.object_id or (earlier := known.setdefault((dataset, curve.object_id), index)) == index:
            continue
        if curve.ra is not None and curves[earlier].ra is not None:
            is_same = _separation_arcsec(curve, curves[earlier]) <= SAME_ID_RADIUS_ARCSEC
        else:
            is_same = (brightness_gap_mag(curve, curves[earlier]) or 0) <= OTHER_STAR_GAP_MAG
        if is_same:
            if curves[earlier].ra is None:  # or it would link stars at different positions
                known[dataset, curve.object_id] = index
            yield earlier, index


def _same_places(curves: list[LightCurve], table: SourceTable | None) -> Iterator[tuple[int, int]]:
    pairs = close_pairs(curves, WISE_RADIUS_ARCSEC)
    for separation, i, j in sorted((_separation_arcsec(curves[i], curves[j]), i, j) for i, j in pairs):
        either_is_wise = is_wise(curves[i]) or is_wise(curves[j])
        radius_arcsec = match_radius_arcsec(either_is_wise)
        if table and curves[i].object_id in table.by_id and curves[j].object_id in table.by_id:
            radius_arcsec = UNRESOLVED_ARCSEC if either_is_wise else -1
        if separation <= radius_arcsec:
            yield i, j


def _separation_arcsec(one: LightCurve, other: LightCurve) -> float:
    return float(separation_arcsec(*np.array([one.ra, one.dec, other.ra, other.dec], np.float64)))
