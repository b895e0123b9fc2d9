import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.exposures import build_exposures
from wvsdb.science.lightcurve.merge import merge_exposures, same_exposures
from wvsdb.science.lightcurve.quality import Origin

SECOND = 1 / 86400


def rows(mjd, mag, **columns):
    return build_exposures(mjd, [mag], [np.full(len(mjd), 0.02)], **columns)


def test_frames_eleven_seconds_apart_both_count():
    assert len(merge_exposures(rows([57000.0, 57000 + 11 * SECOND], [12.0, 12.0]))) == 2


def test_multi_epoch_row_replaces_the_single_exposure_and_takes_its_frame_score():
    single = rows([55300.0], [12.0], frame=7, origin=Origin.SINGLE_EXPOSURE, qual_frame=[0])
    multi_epoch = rows([55300 + 2 * SECOND], [12.1], frame=7, origin=Origin.ALLWISE_MEP)
    (kept,) = merge_exposures(np.concatenate([single, multi_epoch]))
    assert kept["mag1"] == np.float32(12.1)
    assert quality.QUAL_FRAME.codes(kept["quality"]) == 1


def test_a_row_without_a_frame_is_the_frame_within_a_second():
    framed = rows([57000.0], [12.0], frame=7)
    bare = rows([57000 - 0.5 * SECOND, 57000 + 11 * SECOND], [11.9, 11.8])
    assert merge_exposures(np.concatenate([bare, framed]))["frame"].tolist() == [7, 0]


def test_a_wise_time_rounded_by_another_file_is_the_same_exposure():
    both = rows([55312.61314412, 55312.613144], [12.845, 12.845])
    assert len(merge_exposures(both)) == 1
    assert len(merge_exposures(both, "Catalina")) == 2


def test_another_survey_keeps_two_magnitudes_at_one_time():
    assert len(merge_exposures(rows([54000.0] * 3, [15.0, 15.1, 15.0]), "Catalina")) == 2


@st.composite
def files(draw):
    frames = np.array(draw(st.lists(st.integers(1, 6), min_size=1, max_size=6)))
    values = st.lists(st.sampled_from([0, 5, 10]), min_size=len(frames), max_size=len(frames))
    return rows(
        55300 + frames * 11 * SECOND + draw(st.sampled_from([0, 0.3])) * SECOND,
        12 + np.array(draw(values)) / 100,
        frame=frames * draw(st.booleans()),
        origin=draw(st.sampled_from(Origin)),
        qual_frame=draw(st.none() | values),
    )


@given(st.lists(files(), min_size=2, max_size=3))
def test_order_and_repetition_of_loads_change_nothing(loads):
    at_once = merge_exposures(np.concatenate(loads))
    for order in itertools.permutations(loads):
        stored = loads[0][:0]
        for load in (*order, order[0]):
            stored = merge_exposures(np.concatenate([stored, load]))
        assert same_exposures(stored, at_once)
