import numpy as np
import pytest
from astropy.table import Table

from wvsdb.science.lightcurve.curve import LightCurve, Series
from wvsdb.science.lightcurve.exposures import build_exposures
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.lightcurve.saturation import correct_saturation, saturated_reading


def corrected(mag, slot, mjd=58000.0):
    return correct_saturation(np.full(len(mag), mjd), mag, np.full(len(mag), 0.02), slot)


@pytest.mark.parametrize("slot", [0, 1])
def test_knots_follow_the_published_table(public_data, slot):
    table = Table.read(public_data / f"wise/irsa/neowise_saturation_w{slot + 1}.tbl", format="ascii.ipac")
    mag, bias = (np.array(table.columns[i]) for i in (0, 1))
    np.testing.assert_allclose(corrected(mag, slot)[0] - mag, bias, atol=0.02)


@pytest.mark.parametrize("slot", [0, 1])
def test_reading_inverts_the_correction(slot):
    true_mag = np.linspace(3, 10, 200)
    np.testing.assert_allclose(corrected(saturated_reading(true_mag, slot), slot)[0], true_mag, atol=1e-9)


def test_cryogenic_frames_are_left_alone():
    mag, err = corrected(np.array([6.0]), 0, mjd=55300.0)
    assert (mag[0], err[0]) == (6.0, 0.02)


@pytest.mark.parametrize(
    ("survey", "mag", "expected_mag", "is_flagged"),
    [("WISE", 6.0, 6.48, True), ("WISE", 9.0, 9.0, False), ("other", 6.0, 6.0, False)],
)
def test_prepare_corrects_and_flags_only_saturated_wise_stars(survey, mag, expected_mag, is_flagged):
    rows = build_exposures(58000 + np.arange(20.0), [np.full(20, mag)], [np.full(20, 0.02)])
    curve = prepare(LightCurve("star", (Series(survey, "W1+W2" if survey == "WISE" else "V", rows),)))
    assert curve.first.mag == pytest.approx(expected_mag, abs=0.01)
    assert ("saturated" in curve.flags) == is_flagged
    assert (curve.first.err > 0.1).all() == is_flagged


@pytest.mark.parametrize(("n_split", "doubted"), [(0, []), (3, [0, 1, 2]), (18, [18, 19]), (20, [])])
def test_frames_that_deblend_unlike_the_rest_are_doubted(n_split, doubted):
    nb = np.where(np.arange(20) < n_split, 2, 1)
    rows = build_exposures(58000 + np.arange(20.0), [np.full(20, 11.0)], [np.full(20, 0.02)], nb=nb)
    curve = prepare(LightCurve("star", (Series("WISE", "W1+W2", rows),)))
    assert np.flatnonzero(curve.first.err > 0.03).tolist() == doubted
