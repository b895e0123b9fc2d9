"""Gather converted rows into batches of whole stars."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wvsdb.formats.photometry.rows import W2_ALONE, Rows, joined
from wvsdb.formats.photometry.spill import in_key_order, rebatched
from wvsdb.science.arrays import Ints, Mask
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG, NO_POSITION
from wvsdb.science.lightcurve.quality import Origin
from wvsdb.science.sky.grouping import group_detections

BATCH_ROWS = 500_000
_MARGIN_MAS = 60_000  # a source this near to rows not yet read waits for them


class TooManyRowsError(Exception):
    """One star, or one patch of sky, has more rows than any batch may hold."""


class Batch(NamedTuple):
    rows: Rows
    star: Ints  # equal for the rows of one star
    is_whole_file: bool


def batches_by_label(chunks: Iterable[Rows]) -> Iterator[Batch]:
    """A file that begins in star order is streamed; any other large one is sorted on disk first."""
    first, batches, is_whole_file = _peek(chunks)
    if first is None or is_whole_file:
        yield from (Batch(rows, rows.label.astype(np.int64), True) for rows in batches)
        return
    n_runs = np.count_nonzero(np.diff(first.label)) + 1
    if n_runs <= first.label.max() + 1 and not first.is_half_frame.any():
        del first
        yield from _streamed(batches)
        return
    del first
    waiting: list[Rows] = []
    for rows, complete_below in in_key_order(batches, lambda rows: rows.label.astype(np.int64), BATCH_ROWS):
        rows = joined([*waiting, rows])
        waiting = [_bounded(rows.where(rows.label >= complete_below))]
        ready = rows.where(rows.label < complete_below)
        yield Batch(ready, ready.label.astype(np.int64), False)


def batches_by_position(chunks: Iterable[Rows], set_aside: Counter[str]) -> Iterator[Batch]:
    """A large file is sorted on disk and grouped from south to north, so its order changes nothing."""
    first, batches, is_whole_file = _peek(chunks)
    if first is None:
        return
    if is_whole_file:
        placed = _is_placed(first)
        star = group_rows(first.where(placed))
        if not placed.all() and not star.any():  # with one star there is no doubt whose they are
            yield Batch(first, np.zeros(first.size, np.int64), True)
        else:
            yield Batch(_placed_rows(first, set_aside), star, True)
        return
    del first

    waiting: list[Rows] = []
    placed_rows = (_placed_rows(rows, set_aside) for rows in batches)
    for rows, complete_below in in_key_order(placed_rows, _dec_mas, BATCH_ROWS):
        rows = joined([*waiting, rows])
        is_complete = _dec_mas(rows) < complete_below
        beyond, rows = rows.where(~is_complete), rows.where(is_complete)
        star = group_rows(rows)
        waits = _dec_mas(rows) > complete_below - _MARGIN_MAS
        waits |= (rows.label >= 0) & np.isin(rows.label, rows.label[waits])
        waits = np.isin(star, star[waits])
        waiting = [_bounded(joined([beyond, rows.where(waits)]), n_stars=3)]
        yield Batch(rows.where(~waits), star[~waits], False)


def _streamed(batches: Iterator[Rows]) -> Iterator[Batch]:
    """Hold back each batch's last star, which the next may continue."""
    held: list[Rows] = []
    for rows in batches:
        rows = joined([*held, rows])
        is_other = rows.label[::-1] != rows.label[-1]
        end = rows.size - int(is_other.argmax()) if is_other.any() else 0
        held = [_bounded(rows.take(np.arange(end, rows.size)))]
        yield Batch(rows.span(0, end), rows.label[:end].astype(np.int64), False)
    yield Batch(held[0], held[0].label.astype(np.int64), False)


def _peek(chunks: Iterable[Rows]) -> tuple[Rows | None, Iterator[Rows], bool]:
    """The first batch, all the batches, and whether there is only one."""
    rest = (rows for rows in chunks if rows.size)
    opening = list(itertools.islice(rebatched(rest, BATCH_ROWS), 1))
    following = list(itertools.islice(rest, 1))

    def replay() -> Iterator[Rows]:
        while opening:
            yield opening.pop()
        yield from rebatched(itertools.chain(following, rest), BATCH_ROWS)

    return opening[0] if opening else None, replay(), not following


def _bounded(rows: Rows, n_stars: int = 1) -> Rows:
    if rows.size > 2 * n_stars * MAX_EXPOSURES:
        raise TooManyRowsError
    return rows


def _dec_mas(rows: Rows) -> Ints:
    return rows.exposures["dec_mas"].astype(np.int64)


def _is_placed(rows: Rows) -> Mask:
    placed: Mask = rows.exposures["dec_mas"] != NO_POSITION
    return placed


def _placed_rows(rows: Rows, set_aside: Counter[str]) -> Rows:
    placed = rows.where(_is_placed(rows))
    set_aside += Counter({"no position or star id": rows.size - placed.size})
    return placed


def group_rows(rows: Rows) -> Ints:
    exposures = rows.exposures
    is_single_exposure = quality.ORIGIN.codes(exposures["quality"]) == Origin.SINGLE_EXPOSURE
    return group_detections(
        exposures["ra_mas"] / MAS_PER_DEG,
        exposures["dec_mas"] / MAS_PER_DEG,
        exposures["mjd"],
        exposures["mag1"].astype(np.float64),
        is_single_exposure + 2 * (rows.channel == W2_ALONE),
    )
