"""Which stored sources a file's curves belong to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wvsdb.errors import InputError
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.sameness import (
    brightness_gap_mag,
    is_wise,
    match_radius_arcsec,
    share_exposures,
)
from wvsdb.store import sources
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_curves

SAME_ID_RADIUS_ARCSEC = 10.0  # proper motion may carry a star this far under one id
UNRESOLVED_ARCSEC = 1.0  # two ids this close are one star to WISE
OTHER_STAR_GAP_MAG = 0.3


@dataclass
class FileScope:
    """What a file's ids mean, and the sources that its earlier batches went to."""

    dataset: str
    dataset_was_named: bool
    ids_by_source: dict[int, str | None] = field(default_factory=dict)

    def id_of(self, curve: LightCurve) -> str | None:
        """A file's name is an id only in a named data set: many stars are saved as `lightcurve.csv`."""
        return curve.object_id or (curve.name if self.dataset_was_named else None)


def identify(conn: Connection, curves: Sequence[LightCurve], scope: FileScope) -> list[list[int]]:
    """For each curve, the sources that are the same star, oldest first: none, one, or several to merge."""
    neighbours = sources.find_neighbours(conn, curves, SAME_ID_RADIUS_ARCSEC)
    namesakes = sources.find_namesakes(conn, curves)
    same_id = {
        (each.index, each.source_id)
        for each in namesakes
        if (each.dataset, each.alias) == (scope.dataset, scope.id_of(curves[each.index]))
    }
    found: list[set[int]] = [set() for _ in curves]
    _match_positions(curves, neighbours, same_id, scope, found)
    unplaced = [each for each in namesakes if curves[each.index].ra is None or not each.has_position]
    if unplaced:
        _match_names(conn, curves, unplaced, same_id, scope, found)
    return [sorted(source_ids) for source_ids in found]


def _match_positions(
    curves: Sequence[LightCurve],
    neighbours: list[sources.Neighbour],
    same_id: set[tuple[int, int]],
    scope: FileScope,
    found: list[set[int]],
) -> None:
    """Pair curves and sources one to one, nearest first, so that stars that a file separates stay apart."""
    taken: set[int] = set()
    for each in sorted(
        neighbours, key=lambda n: ((n.index, n.source_id) not in same_id, n.separation_arcsec)
    ):
        curve = curves[each.index]
        if found[each.index] or each.source_id in taken:
            continue
        if (each.index, each.source_id) not in same_id:
            radius_arcsec = match_radius_arcsec(each.seen_by_wise or is_wise(curve))
            if curve.object_id and scope.ids_by_source.get(each.source_id) not in (None, curve.object_id):
                radius_arcsec = UNRESOLVED_ARCSEC if is_wise(curve) else -1
            if each.separation_arcsec > radius_arcsec:
                continue
        found[each.index].add(each.source_id)
        taken.add(each.source_id)


def _match_names(
    conn: Connection,
    curves: Sequence[LightCurve],
    namesakes: list[sources.Namesake],
    same_id: set[tuple[int, int]],
    scope: FileScope,
    found: list[set[int]],
) -> None:
    """Where a position is lacking, join on the same id in the same data set, or a like name and shared rows."""
    stored = read_curves(fetcher(conn), list({each.source_id for each in namesakes}))
    gaps_mag = []
    for index, source_id in sorted({(each.index, each.source_id) for each in namesakes}):
        curve, known = curves[index], stored[source_id].curve
        if share_exposures(curve, known):
            gaps_mag.append(0.0)
        elif (index, source_id) not in same_id:
            continue
        elif (
            source_id not in scope.ids_by_source and (gap_mag := brightness_gap_mag(curve, known)) is not None
        ):
            gaps_mag.append(gap_mag)
        found[index].add(source_id)

    if not scope.dataset_was_named and 2 * sum(gap > OTHER_STAR_GAP_MAG for gap in gaps_mag) > len(gaps_mag):
        raise InputError(
            "Its ids were loaded before from this folder, for stars of other brightness, and no position tells "
            f"them apart. If they are other stars, give `--dataset NEW_NAME`; if the same, `--dataset {scope.dataset}`."
        )
    for curve, source_ids in zip(curves, found, strict=True):
        if curve.ra is None and sum(stored[source_id].curve.ra is not None for source_id in source_ids) > 1:
            raise InputError(
                f"{curve.object_id or curve.name} has no position, and sources {sorted(source_ids)} at different "
                "positions were all loaded under that id. Give its position with `--sources`."
            )
