"""Convert many small files of WISE exposures as one table: most of the cost of a conversion is fixed.

Only files that need no decision of their own are taken. Any other is passed over, to be read alone.
"""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wvsdb.errors import InputError
from wvsdb.formats.photometry.batching import group_rows
from wvsdb.formats.photometry.blends import find_blend, scattered_label
from wvsdb.formats.photometry.identity import (
    DETECTION_ID,
    Identity,
    choose_identity,
    id_candidates,
    identity_columns,
)
from wvsdb.formats.photometry.layout import Layout, find_layout
from wvsdb.formats.photometry.rows import LATEST_MJD, Converter
from wvsdb.formats.photometry.stars import Star, StarMaker
from wvsdb.formats.table import Chunk, Column, Table, arrow, ipac, roles
from wvsdb.formats.table.ids import may_be_rounded
from wvsdb.formats.table.positions import is_impossible
from wvsdb.science.arrays import Ints, Mask
from wvsdb.science.lightcurve.cadence import MISSION_MJD

STACK_FILES = 128


class Stacked(NamedTuple):
    """All of one file."""

    converter: Converter
    stars: list[Star]
    n_rows: int
    time_range: tuple[float, float]


def read_stacked(tables: Sequence[Table], id_key: str | None) -> Iterator[tuple[int, Stacked]]:
    """For small tables with the same columns, the index and the stars of each that could be stacked."""
    with contextlib.suppress(InputError):  # it comes again, with its file and row, when that is read alone
        layout, ids = find_layout(tables[0]), id_candidates(tables[0], id_key)
        found = (*layout.columns, *identity_columns(tables[0], id_key))
        columns = list(dict.fromkeys(column for column in found if column))
        if not (layout.is_wise_pair and layout.time.time.key in roles.MJD):
            return
        if (
            first := next(filter(None, (next(table.chunks(columns), None) for table in tables)), None)
        ) is None:
            return
        identity = choose_identity(tables[0], first, layout.time.mjd(first), id_key)
        if _holds_for_others(identity, {*columns} - {*layout.columns, *ids}):
            for start in range(0, len(tables), STACK_FILES):
                some = dict(enumerate(tables[start : start + STACK_FILES], start))
                yield from _converted(some, columns, layout, identity, ids)


def _holds_for_others(identity: Identity, other_columns: set[Column]) -> bool:
    """Uploads, IRSA's keys, names beside ids and empty positions are judged file by file."""
    if identity.name or (identity.label and identity.label.key == "source"):
        return False
    is_placed_if_it_can_be = identity.by_position or identity.label or not identity.position
    return bool(
        is_placed_if_it_can_be and not identity.target and other_columns <= {*(identity.position or ())}
    )


def _converted(
    tables: dict[int, Table], columns: list[Column], layout: Layout, identity: Identity, ids: list[Column]
) -> Iterator[tuple[int, Stacked]]:
    if not tables:
        return
    stack, sizes = _stack(list(tables.values()), columns)
    edges = np.cumsum([0, *sizes])
    is_plain = _are_plain(stack, edges, layout, identity, ids) if stack else np.array(sizes, bool)
    if stack is None or not is_plain.all():
        yield from _converted(
            dict(itertools.compress(tables.items(), is_plain)), columns, layout, identity, ids
        )
        return

    converter, mjd = Converter(layout, identity, None, Counter()), layout.time.mjd(stack)
    rows = converter.convert(stack, mjd)
    by_file = (rows.span(start, stop) for start, stop in itertools.pairwise(edges.tolist()))
    # A file's stars are numbered from its first row, so they keep their files' order.
    star = edges[:-1].repeat(np.diff(edges))
    if identity.by_position:
        star += np.concatenate([group_rows(own) for own in by_file])
    elif identity.label and not any(map(may_be_rounded, converter.labels)):
        if scattered_label(rows._replace(label=star.astype(np.int32))) is not None:
            return
    elif any(find_blend(own, converter) for own in by_file):
        return
    stars = StarMaker(converter, None, "").stars(rows, star)
    first_stars = np.flatnonzero(np.bincount(star)).searchsorted(edges).tolist()
    earliest, latest = (end.reduceat(mjd, edges[:-1]).tolist() for end in (np.minimum, np.maximum))
    for place, index in enumerate(tables):
        own_stars = stars[first_stars[place] : first_stars[place + 1]]
        yield index, Stacked(converter, own_stars, sizes[place], (earliest[place], latest[place]))


def _are_plain(stack: Chunk, edges: Ints, layout: Layout, identity: Identity, ids: list[Column]) -> Mask:
    """Which files have no row to set aside, and one star id or none."""
    mjd, starts = stack.numbers(layout.time.time), edges[:-1]
    is_usable = (mjd >= MISSION_MJD[0][0]) & (mjd <= LATEST_MJD)
    if identity.position:
        ra, dec = identity.position.degrees(stack)
        is_usable &= np.isfinite(ra) & np.isfinite(dec) & ~is_impossible(ra, dec)
    if identity.label:
        codes = stack.categories(identity.label)[0]
        is_usable &= (codes >= 0) & (codes == codes[starts].repeat(np.diff(edges)))
    is_plain: Mask = np.logical_and.reduceat(is_usable, starts)
    for column in ids:
        firsts = stack.text(column, numeric=True).take(arrow.from_numpy(starts)).to_pylist()
        is_plain &= [
            bool(text) and bool(DETECTION_ID.fullmatch(text)) != (column is identity.label) for text in firsts
        ]
    return is_plain


def _stack(tables: list[Table], columns: list[Column]) -> tuple[Chunk | None, list[int]]:
    """The rows of all, and how many each has. None if one is empty."""
    if joined := ipac.read_joined(tables, columns):
        arrays, sizes = joined
    else:
        chunks = [next(table.chunks(columns), None) for table in tables]
        sizes = [chunk.n_rows if chunk else 0 for chunk in chunks]
        if not all(sizes):
            return None, sizes
        arrays = [pa.concat_arrays([chunk.arrays[column] for chunk in chunks if chunk]) for column in columns]
    return Chunk(tables[0].path, 0, sum(sizes), dict(zip(columns, arrays, strict=True))), sizes
