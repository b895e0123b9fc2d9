"""The targets of a fetch: from names, a cone, a list or the labels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from wvsdb.archives import names as resolver
from wvsdb.archives.http import Session, busy_retries
from wvsdb.archives.tap import Patience
from wvsdb.errors import ArchiveError, InputError
from wvsdb.formats import read_positions
from wvsdb.formats.sources import refuse_too_many
from wvsdb.formats.table import open_table, roles
from wvsdb.formats.table.positions import find_position
from wvsdb.science.sky import separation_arcsec
from wvsdb.store import archives
from wvsdb.store.connection import Connection, storable

MATCH_ARCSEC = 3.0
MAX_MATCH_ARCSEC = 30.0
MAX_CONE_ARCSEC = 900.0
_ONE_STAR_ARCSEC = 10.0  # positions given for one name may differ by this much
_HAS_A_WORD = re.compile(r"[^\W\d_]")


class Pick(StrEnum):
    """Which of the sources within the radius a target means."""

    NEAREST = "nearest"
    BRIGHTEST = "brightest"  # as labels are matched
    ALL = "all"


@dataclass(frozen=True, slots=True)
class Target:
    target_id: str
    ra: float | None  # degrees
    dec: float | None
    radius_arcsec: float = MATCH_ARCSEC
    pick: Pick = Pick.NEAREST
    name: str | None = None  # for a new source; otherwise it takes its WISE designation
    problem: str = "It has no position."  # why, if `ra` is None

    @property
    def search(self) -> str:
        """Equal for targets that ask the same of the archive."""
        if self.ra is None:
            return ""
        return f"{self.pick} within {self.radius_arcsec:g} arcsec of {self.ra:.7f} {self.dec:+.7f}"


@dataclass(frozen=True, slots=True)
class TargetList:
    name: str  # the data set in which the ids are ids
    targets: list[Target]
    n_left_out: int = 0
    is_file: bool = False  # which its owner may have corrected since the last fetch


def named_targets(
    conn: Connection, names: Sequence[str], radius_arcsec: float, resolver_url: str, patience: Patience
) -> TargetList:
    _check_radius(radius_arcsec)
    cleaned = [storable(" ".join(name.split())) for name in names]
    if not all(cleaned):
        raise InputError("A name is empty. Give each star's name, in quotes if it has spaces.")
    targets = [Target(name, None, None, radius_arcsec, name=_as_name(name)) for name in cleaned]
    return TargetList("names", _placed(conn, targets, resolver_url, patience))


def listed_targets(
    conn: Connection, path: Path, radius_arcsec: float, resolver_url: str, patience: Patience
) -> TargetList:
    """A table of ids and positions. A star with no position is looked up by its name."""
    _check_radius(radius_arcsec)
    table = open_table(path)
    id_column, name_column = table.find(*roles.ID_OR_NAME), table.find(*roles.NAME)
    ids: list[str | None] = []
    names: list[str | None] = []
    if id_column:
        for chunk in table.chunks([id_column, name_column]):
            refuse_too_many(table, chunk)
            ids += chunk.ids(id_column)
            names += chunk.texts(name_column) if name_column else [None] * chunk.n_rows
    if table.has_header and not (
        find_position(table) or table.has(*roles.RA, *roles.DEC, *roles.RA_PARTS[0])
    ):
        if not id_column:
            raise table.error(
                "it has no positions or names. Start it with a line such as `ra,dec` or `name`."
            )
        rows = [row for row, given in enumerate(ids) if given or names[row]]
        places = [(ids[row] or str(row + 1), math.nan, math.nan) for row in rows]
        names = [names[row] for row in rows]
    else:
        listed = read_positions(path)
        places = list(zip(listed.ids, listed.ra.tolist(), listed.dec.tolist(), strict=True))

    targets = []
    for (target_id, ra, dec), name in zip(places, names or [None] * len(places), strict=True):
        target = Target(target_id, ra, dec, radius_arcsec, name=_as_name(name or target_id))
        targets.append(replace(target, ra=None, dec=None) if math.isnan(ra) else target)
    placed = _placed(conn, targets, resolver_url, patience)
    return TargetList(storable(str(path.resolve())), placed, is_file=True)


def cone_target(ra_text: str, dec_text: str, radius_arcsec: float) -> TargetList:
    """Every source within the radius."""
    position = resolver.spelled_position(f"{ra_text} {dec_text}")
    if position is None:
        raise InputError(
            f"RA {ra_text}, Dec {dec_text} is not a position. Write 187.5 -45.5 or 12:30:00.0 -45:30:00."
        )
    check_cone_radius(radius_arcsec)
    target_id = f"{position[0]:.6f} {position[1]:+.6f} {radius_arcsec:g}"
    return TargetList("cones", [Target(target_id, *position, radius_arcsec, Pick.ALL)])


def check_cone_radius(radius_arcsec: float) -> None:
    if not 0 < radius_arcsec <= MAX_CONE_ARCSEC:
        raise InputError(
            f"A cone's radius must be above 0 and at most {MAX_CONE_ARCSEC:g} arcsec, not {radius_arcsec:g}. "
            "For wider fields use `wvsdb scan`."
        )


def truth_targets(conn: Connection, per_class: int | None = None) -> TargetList:
    """The labels that give a sure class and a position, each with its catalogue's match radius."""
    labels = archives.firm_labels(conn, per_class)
    targets = [
        Target(target_id, ra, dec, radius_arcsec or MATCH_ARCSEC, Pick.BRIGHTEST, name and _as_name(name))
        for target_id, name, ra, dec, radius_arcsec in labels
        if ra is not None
    ]
    if not targets:
        raise InputError(
            "No label has both a sure class and a position. Run `wvsdb labels fetch` or `wvsdb labels import`."
        )
    return TargetList("truth", targets, len(labels) - len(targets))


def _check_radius(radius_arcsec: float) -> None:
    if not 0 < radius_arcsec <= MAX_MATCH_ARCSEC:
        raise InputError(
            f"The match radius must be above 0 and at most {MAX_MATCH_ARCSEC:g} arcsec, not {radius_arcsec:g}. "
            "For every source of a field use --cone."
        )


def _as_name(text: str) -> str | None:
    """A bare number or a position would be a poor name for a source."""
    return text if _HAS_A_WORD.search(text) else None


def _placed(conn: Connection, targets: list[Target], resolver_url: str, patience: Patience) -> list[Target]:
    """Give positions to the targets that lack one, asking the resolver only as a last resort."""
    unplaced = {each.name or each.target_id for each in targets if each.ra is None}
    known = archives.known_positions(conn, [name for name in unplaced if _as_name(name)])
    found: dict[str, tuple[float, float] | str] = {}
    outage = None
    with Session(patience.timeout_s, busy_retries(patience.retries, patience.backoff_s)) as session:
        for name in sorted(unplaced):
            if position := resolver.spelled_position(name):
                found[name] = position
            elif positions := known.get(name):
                apart = separation_arcsec(*positions[0], *np.array(positions).T).max() > _ONE_STAR_ARCSEC
                found[name] = (
                    "Several stored stars have this name. Give its position." if apart else positions[0]
                )
            elif not _as_name(name):
                found[name] = "It has neither a position nor a name."
            else:
                unknown = "Neither this database nor the name resolver knows the name. Give its position."
                try:
                    found[name] = outage or resolver.resolved_position(session, resolver_url, name) or unknown
                except ArchiveError as error:
                    found[name] = outage = str(error)

    def placed(target: Target) -> Target:
        answer = found[target.name or target.target_id]
        if isinstance(answer, str):
            return replace(target, problem=answer)
        return replace(target, ra=answer[0], dec=answer[1])

    return [placed(target) if target.ra is None else target for target in targets]
