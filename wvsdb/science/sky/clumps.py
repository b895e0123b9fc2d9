"""Gather detections into clumps, and clumps into sources. `grouping` explains the method."""

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.kernels import kernel
from wvsdb.science.sky.geometry import close_pairs, cube_keys, squared_length
from wvsdb.science.sky.motion import group_means

CELL_ARCSEC = 1.0
CLUMP_RADIUS_ARCSEC = 1.5
UNRESOLVED_ARCSEC = 3.0  # the usual match cone: only shared frames can show two stars within it
REACH_ARCSEC = 6.0  # the beam
FAINT_REACH_ARCSEC = 8.0  # for a source near the detection limit, whose positions scatter by 1-2 arcsec
FAINT_RMS_ARCSEC = 0.7
CLEAR_MIN_ROWS = 5
CLEAR_RMS_FACTOR = 5.0


def assign_sources(points: Floats, rivals: tuple[Ints, Ints]) -> Ints:
    """Source numbers, with -1 for a detection whose frame is taken in every source within reach."""
    clump, seeds = _find_clumps(points)
    sizes = np.bincount(clump)
    centres = group_means(clump, points, sizes)
    rms_arcsec = np.sqrt(np.bincount(clump, squared_length(points - centres.take(clump, 0))) / sizes)
    from_seed = (squared_length(points - seeds.take(clump, 0)) * 1e6).astype(np.int64)
    founder = _assign_rows(
        points,
        ((clump << 32) + from_seed).argsort(),
        np.append(0, sizes.cumsum()),
        centres,
        rms_arcsec,
        np.argsort(-sizes, kind="stable"),
        *_adjacency(close_pairs(centres, FAINT_REACH_ARCSEC), len(centres)),
        *_adjacency(rivals, len(points)),
    )
    numbers = np.cumsum(np.bincount(founder[founder >= 0]) > 0) - 1
    return np.where(founder < 0, -1, numbers[founder])


def _find_clumps(points: Floats) -> tuple[Ints, Floats]:
    """Each point's clump, and each clump's densest spot. Cells keep the cost linear for a rich star."""
    _, cell, counts = np.unique(cube_keys(points, CELL_ARCSEC), return_inverse=True, return_counts=True)
    centres = group_means(cell, points, counts)
    starts, neighbours = _adjacency(close_pairs(centres, CLUMP_RADIUS_ARCSEC), len(centres))
    running = np.append(0, counts[neighbours].cumsum())
    density = 2 * counts + running[starts[1:]] - running[starts[:-1]]
    seed = _claim_cells(np.argsort(-density, kind="stable"), starts, neighbours)
    seeds, clump = np.unique(seed, return_inverse=True)
    return clump[cell], centres[seeds]


def _adjacency(pairs: tuple[Ints, Ints], n_items: int) -> tuple[Ints, Ints]:
    """Item i's partners are `partners[starts[i]:starts[i + 1]]`, in increasing order."""
    items, partners = np.concatenate(pairs), np.concatenate(pairs[::-1])
    starts = np.append(0, np.bincount(items, minlength=n_items).cumsum())
    return starts, np.sort((items << 32) + partners) & 0xFFFFFFFF


@kernel()
def _claim_cells(densest_first: Ints, starts: Ints, neighbours: Ints) -> Ints:
    """Each cell's seed: in turn, a cell not yet claimed claims itself and its free neighbours."""
    seed = np.empty(len(densest_first), np.int64)
    for cell in range(len(seed)):
        seed[cell] = -1
    for cell in densest_first:
        if seed[cell] < 0:
            seed[cell] = cell
            for k in range(starts[cell], starts[cell + 1]):
                if seed[neighbours[k]] < 0:
                    seed[neighbours[k]] = cell
    return seed


@kernel()
def _assign_rows(
    points: Floats,
    rows: Ints,
    row_starts: Ints,
    centres: Floats,
    rms_arcsec: Floats,
    largest_first: Ints,
    near_starts: Ints,
    near: Ints,
    rival_starts: Ints,
    rivals: Ints,
) -> Ints:
    """For each point, the clump that founded its source, or -1. `rows` lists the points clump by clump."""
    founder = np.empty(len(points), np.int64)
    for row in range(len(founder)):
        founder[row] = -1
    is_founder = np.empty(len(centres), np.int64)
    for clump in range(len(centres)):
        is_founder[clump] = 0
    choices = np.empty(len(centres), np.int64)

    for clump in largest_first:
        size = row_starts[clump + 1] - row_starts[clump]
        n_choices = 0
        for k in range(near_starts[clump], near_starts[clump + 1]):
            other = near[k]
            distance = _distance(centres, clump, centres, other)
            if is_founder[other] and _may_join(distance, size, rms_arcsec[clump], rms_arcsec[other]):
                choices[n_choices] = other
                n_choices += 1

        # The clump is tried on the sources that exist, and again as a source itself if they refuse it.
        for _ in range(2):
            n_refused = 0
            for k in range(row_starts[clump], row_starts[clump + 1]):
                row = rows[k]
                best, best_distance = -1, np.inf
                for choice in range(n_choices):
                    source = choices[choice]
                    distance = _distance(points, row, centres, source)
                    for rival in range(rival_starts[row], rival_starts[row + 1]):
                        if founder[rivals[rival]] == source:
                            distance = np.inf
                    if distance < best_distance:
                        best, best_distance = source, distance
                founder[row] = best
                n_refused += best < 0
            shares_frames = 2 * n_refused >= size or (n_refused >= 3 and 8 * n_refused >= size)
            if is_founder[clump] or not shares_frames:
                break
            for k in range(row_starts[clump], row_starts[clump + 1]):
                founder[rows[k]] = -1
            is_founder[clump] = 1
            choices[n_choices] = clump
            n_choices += 1
    return founder


@kernel(inline="always")
def _may_join(distance: float, size: int, rms: float, source_rms: float) -> bool:
    if distance <= UNRESOLVED_ARCSEC:
        return True
    if size >= CLEAR_MIN_ROWS and distance > CLEAR_RMS_FACTOR * rms and source_rms <= FAINT_RMS_ARCSEC:
        return False
    return distance <= (FAINT_REACH_ARCSEC if source_rms > FAINT_RMS_ARCSEC else REACH_ARCSEC)


@kernel()
def _distance(one: Floats, i: int, other: Floats, j: int) -> float:
    x, y, z = one[i, 0] - other[j, 0], one[i, 1] - other[j, 1], one[i, 2] - other[j, 2]
    distance: float = np.sqrt(x * x + y * y + z * z)
    return distance
