"""Which stored sources a file's curves belong to."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from wvsdb.errors import InputError
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.sameness import (
    OTHER_STAR_GAP_MAG,
    SAME_ID_RADIUS_ARCSEC,
    UNRESOLVED_ARCSEC,
    brightness_gap_mag,
    close_pairs,
    is_twin,
    is_wise,
    match_radius_arcsec,
    share_exposures,
)
from wvsdb.store import sources
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.files import FileCounts
from wvsdb.store.reading import read_curves

_MAX_CURVES_TO_COMPARE = 2000  # of several files; with more, each file is worth a round of its own


@dataclass(eq=False)
class Load:
    """A file being loaded: what its ids mean, and where its curves have gone so far."""

    file_id: int
    dataset: str
    dataset_was_named: bool
    listed_ids: Container[str] = ()  # those of its table of sources
    replaces: bool = False  # its magnitudes take the place of others at the same times
    ids_by_source: dict[int, str | None] = field(default_factory=dict)
    bands_by_source: dict[int, set[tuple[str, str]]] = field(default_factory=dict)
    counts: FileCounts = field(default_factory=FileCounts)

    def id_of(self, curve: LightCurve) -> str | None:
        """A file's name is an id only in a named data set: many stars are saved as `lightcurve.csv`."""
        return curve.object_id or (curve.name if self.dataset_was_named else None)


Arrival = tuple[LightCurve, Load]


def identify(conn: Connection, arrivals: Sequence[Arrival]) -> list[list[int]]:
    """For each curve, the sources that are the same star, oldest first: none, one, or several to merge."""
    curves = [curve for curve, _ in arrivals]
    neighbours = sources.find_neighbours(conn, curves, SAME_ID_RADIUS_ARCSEC)
    namesakes = sources.find_namesakes(conn, curves, [load.dataset for _, load in arrivals])
    ids = [(load.dataset, load.id_of(curve)) for curve, load in arrivals]
    same_id = {
        (each.index, each.source_id) for each in namesakes if (each.dataset, each.alias) == ids[each.index]
    }
    found: list[set[int]] = [set() for _ in curves]
    _match_positions(arrivals, neighbours, same_id, _listed_apart(conn, arrivals, neighbours, same_id), found)
    unplaced = [each for each in namesakes if curves[each.index].ra is None or not each.has_position]
    if unplaced:
        _match_names(conn, arrivals, unplaced, same_id, found)
    return [sorted(source_ids) for source_ids in found]


def independent_rounds(by_file: Sequence[Sequence[LightCurve]]) -> list[list[int]]:
    """Files in groups that share no star, so that storing each group at once is as storing file after file."""
    curves = [curve for stars in by_file for curve in stars]
    if len(curves) > _MAX_CURVES_TO_COMPARE:
        return [[place] for place in range(len(by_file))]
    file_of = [place for place, stars in enumerate(by_file) for _ in stars]
    related = {(file_of[i], file_of[j]) for i, j in close_pairs(curves, 2 * SAME_ID_RADIUS_ARCSEC)}
    last_file_with: dict[str, int] = {}
    for place, curve in zip(file_of, curves, strict=True):
        for text in (curve.name, curve.object_id or curve.name):
            key = re.sub(
                r"[\W_0]", "", text.lower()
            )  # coarser than `wvsdb.name_key`, which is all that matters
            related.add((last_file_with.get(key, place), place))
            last_file_with[key] = place
    rounds = [0] * len(by_file)
    for earlier, later in sorted(related):
        rounds[later] = max(rounds[later], rounds[earlier] + (earlier != later))
    return [[place for place, own in enumerate(rounds) if own == number] for number in sorted(set(rounds))]


def _listed_apart(
    conn: Connection,
    arrivals: Sequence[Arrival],
    neighbours: list[sources.Neighbour],
    same_id: set[tuple[int, int]],
) -> set[tuple[int, int]]:
    """Curves and neighbours that are different rows of the curve's table of sources."""
    listed = {index for index, (curve, load) in enumerate(arrivals) if curve.object_id in load.listed_ids}
    pairs = {(each.index, each.source_id) for each in neighbours if each.index in listed} - same_id
    ids_of = sources.ids_in_datasets(conn, [source_id for _, source_id in pairs]) if pairs else {}
    return {
        (index, source_id)
        for index, source_id in pairs
        for object_id in ids_of.get((source_id, arrivals[index][1].dataset), ())
        if object_id in arrivals[index][1].listed_ids
    }


def _match_positions(
    arrivals: Sequence[Arrival],
    neighbours: list[sources.Neighbour],
    same_id: set[tuple[int, int]],
    listed_apart: set[tuple[int, int]],
    found: list[set[int]],
) -> None:
    """Pair curves and sources one to one, nearest first, so that stars that a file separates stay apart."""
    taken: set[int] = set()
    for each in sorted(
        neighbours, key=lambda n: ((n.index, n.source_id) not in same_id, n.separation_arcsec)
    ):
        curve, load = arrivals[each.index]
        if found[each.index] or each.source_id in taken:
            continue
        if (each.index, each.source_id) not in same_id:
            radius_arcsec = match_radius_arcsec(each.seen_by_wise or is_wise(curve))
            has_other_id = load.ids_by_source.get(each.source_id) not in (None, curve.object_id)
            if (curve.object_id and has_other_id) or (each.index, each.source_id) in listed_apart:
                may_join = is_wise(curve) or (
                    has_other_id and is_twin(curve, load.bands_by_source.get(each.source_id, set()))
                )
                radius_arcsec = UNRESOLVED_ARCSEC if may_join else -1
            if each.separation_arcsec > radius_arcsec:
                continue
        found[each.index].add(each.source_id)
        taken.add(each.source_id)


def _match_names(
    conn: Connection,
    arrivals: Sequence[Arrival],
    namesakes: list[sources.Namesake],
    same_id: set[tuple[int, int]],
    found: list[set[int]],
) -> None:
    """Where a position is lacking, join on the same id in the same data set, or a like name and shared rows."""
    stored = read_curves(fetcher(conn), list({each.source_id for each in namesakes}))
    gaps_mag: dict[Load, list[float]] = {}
    for index, source_id in sorted({(each.index, each.source_id) for each in namesakes}):
        (curve, load), known = arrivals[index], stored[source_id].curve
        if share_exposures(curve, known):
            gaps_mag.setdefault(load, []).append(0.0)
        elif (index, source_id) not in same_id:
            continue
        elif (
            source_id not in load.ids_by_source and (gap_mag := brightness_gap_mag(curve, known)) is not None
        ):
            gaps_mag.setdefault(load, []).append(gap_mag)
        found[index].add(source_id)

    for load, gaps in gaps_mag.items():
        if not load.dataset_was_named and 2 * sum(gap > OTHER_STAR_GAP_MAG for gap in gaps) > len(gaps):
            raise InputError(
                "Its ids were loaded before from this folder, for stars of other brightness, and no position tells "
                "them apart. If they are other stars, give `--dataset NEW_NAME`; "
                f"if the same, `--dataset {load.dataset}`."
            )
    for (curve, _), source_ids in zip(arrivals, found, strict=True):
        if curve.ra is None and sum(stored[source_id].curve.ra is not None for source_id in source_ids) > 1:
            raise InputError(
                f"{curve.object_id or curve.name} has no position, and sources {sorted(source_ids)} at different "
                "positions were all loaded under that id. Give its position with `--sources`."
            )
