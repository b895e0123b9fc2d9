import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.coordinates import SkyCoord

from wvsdb.science.sky.geometry import vectors_arcsec
from wvsdb.science.sky.grouping import _rivals, group_detections

MJD = (np.r_[55_300, 55_482, 56_700 + 182.5 * np.arange(21)][:, None] + 0.066 * np.arange(13)).ravel()


def star(seed, east=0.0, scatter=0.1, speed=0.0, share=1.0, mjd=MJD):
    """Simulated detections: arcsec east, arcsec north and time."""
    rng = np.random.default_rng(seed)
    mjd = mjd[rng.random(len(mjd)) < share]
    moved = speed * (mjd - mjd[0]) / 365.25
    return np.c_[rng.normal(east + 0.6 * moved, scatter), rng.normal(0.8 * moved, scatter), mjd]


def group(rows, place=(0.0, 20.0), table=0):
    offsets = rows[:, :2].T * units.arcsec
    sky = SkyCoord(*place, unit="deg").spherical_offsets_by(*offsets)
    tables = np.broadcast_to(table, len(rows))
    return group_detections(sky.ra.deg, sky.dec.deg, rows[:, 2], np.full(len(rows), 12.0), tables)


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def recovers(stars, **options):
    truth = np.repeat(range(len(stars)), [len(rows) for rows in stars])
    return same_partition(group(np.vstack(stars), **options), truth)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("scatter", "share"), [(0.1, 1), (0.7, 1), (1.4, 1), (1.4, 0.2), (1.0, 0.03)])
def test_scatter_does_not_split_a_star(seed, scatter, share):
    assert recovers([star(seed, scatter=scatter, share=share)])


@pytest.mark.parametrize("speed", [0.3, 1, 4, 10.4])
def test_proper_motion_does_not_split_a_star_or_take_in_its_neighbour(speed):
    assert recovers([star(1, speed=speed, scatter=0.2), star(2, east=-12)])


@pytest.mark.parametrize("place", [(0.0, 0.0), (359.9999, -60.0), (0.0, 90.0), (77.0, -89.9995)])
@pytest.mark.parametrize("east", [2, 4, 7])
def test_neighbours_in_the_same_frames_stay_apart(place, east):
    assert recovers([star(1), star(2, east=east, share=0.3)], place=place)


def test_clear_neighbours_stay_apart_without_sharing_frames():
    assert recovers([star(1), star(2, east=4.5, scatter=0.3, mjd=MJD + 0.01)])


def test_a_frame_measured_twice_is_one_source():
    rows = star(1, scatter=1.0)
    tile_copy = rows + np.array([0.02, 0, 0])
    assert not group(np.vstack([rows, tile_copy])).any()
    forced = rows * [0, 0, 1]
    assert not group(np.vstack([rows, forced]), table=np.repeat([0, 1], len(rows))).any()


def test_order_changes_nothing_and_no_source_has_a_frame_twice():
    rng = np.random.default_rng(0)
    rows = np.vstack([star(k, east=3.1 * k, scatter=rng.uniform(0.1, 1.5), share=0.5) for k in range(8)])
    sources, order = group(rows), rng.permutation(len(rows))
    assert same_partition(sources[order], group(rows[order]))
    frames = pd.DataFrame(rows, columns=["x", "y", "mjd"]).groupby([sources, "mjd"])
    assert (frames.max() - frames.min()).max().max() <= 1.0  # closer rows count as copies


def test_real_crowded_field_matches_irsas_own_association(public_data):
    objects = pd.read_csv(public_data / "wise/objects.csv")
    rows = pd.read_parquet(public_data / "wise/photometry.parquet")
    rows = rows[rows.object_id.isin(objects.object_id[objects.note.str.startswith("origin G")])]
    columns = (rows[name].to_numpy() for name in ("ra", "dec", "mjd", "w1mpro"))
    assert rows.object_id.nunique() == 17
    assert same_partition(group_detections(*columns, np.zeros(len(rows), int)), rows.object_id)


@pytest.mark.parametrize("centre", [(0.0, 0.0), (90.0, -45.0), (45.0, 89.99), (200.0, -90.0)])
def test_every_rival_in_a_crowd_is_found_once(centre):
    rng = np.random.default_rng(3)
    sky = SkyCoord(*centre, unit="deg").directional_offset_by(
        rng.uniform(0, 360, 600) * units.deg, 100 * np.sqrt(rng.random(600)) * units.arcsec
    )
    frames, apart = rng.integers(2, size=600), sky[:, None].separation(sky).arcsec
    expected = np.argwhere(np.triu((frames[:, None] == frames) & (apart > 1) & (apart <= 16)))
    found = _rivals(vectors_arcsec(sky.ra.deg, sky.dec.deg), sky.dec.deg, frames)
    assert sorted(np.sort(found, axis=0).T.tolist()) == expected.tolist()
