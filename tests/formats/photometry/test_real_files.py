"""Real IRSA files, against what astropy and pandas read from them."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from wvsdb.errors import InputError
from wvsdb.formats import read, read_photometry
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import PositionOrigin
from wvsdb.science.lightcurve.exposures import NO_FRAME

PHOTOMETRY = {  # file: the column that tells its stars apart, if it has several
    "allsky_single_exposure_J0100.tbl": None,
    "allwise_mep_ASASSN-21qj.csv": None,
    "allwise_mep_M82.tbl": None,
    "allwise_mep_duplicates.csv": None,
    "allwise_mep_tap_renamed.csv": "orig_id",
    "neowise_cone_ASASSN-21qj.tbl": None,
    "neowise_cone_J1205.tbl": None,
    "neowise_cone_faint_J0220.tbl": None,
    "neowise_cone_one_row.tbl": None,
    "neowise_export_ASASSN-21qj.csv": None,
    "neowise_export_V1403_Ori.csv": None,
    "neowise_export_w1_only.csv": None,
    "neowise_upload_3_quasars.tbl": "cntr_01",
    "neowise_upload_no_keywords.tbl": None,
    "wise_and_neowise_ASASSN-24fa.csv": None,
}
CATALOGUES = [
    "allsky_catalog_J0100.tbl",
    "allwise_catalog_J1205.tbl",
    "allwise_catalog_upload_unmatched.tbl",
    "allwise_reject_upload.tbl",
]
OTHERS = {
    "error_reply_votable.xml": "error reply.*wrong or missing coordinate",
    "neowise_cone_no_mjd.tbl": "no time column",
    "neowise_saturation_w1.tbl": "saturation corrections",
    "neowise_saturation_w2.tbl": "saturation corrections",
}


@pytest.fixture
def irsa(public_data):
    return public_data / "wise/irsa"


def oracle(path):
    if path.suffix == ".tbl":
        rows = Table.read(path, format="ascii.ipac").to_pandas()
    else:
        rows = pd.read_csv(path, dtype={"cc_flags": str, "moon_masked": str})
    names = {"W1_mag": "w1mpro", "W1_mag_error": "w1sigmpro", "W2_mag": "w2mpro", "W2_mag_error": "w2sigmpro"}
    return rows.rename(columns=lambda name: names.get(name, name.removesuffix("_ep")))


def test_every_file_is_covered(irsa):
    assert {path.name for path in irsa.iterdir()} == {*PHOTOMETRY, *CATALOGUES, *OTHERS}


@pytest.mark.parametrize(("name", "key"), PHOTOMETRY.items())
def test_stars_and_exposures(irsa, name, key):
    rows, curves = oracle(irsa / name), read(irsa / name)
    stars = sorted(
        (star for _, star in rows.groupby(key or (lambda _: 0))), key=lambda star: star.dec.median()
    )
    assert len(curves) == len(stars)
    for curve, star in zip(sorted(curves, key=lambda curve: curve.dec), stars, strict=True):
        assert (curve.ra, curve.dec) == pytest.approx((star.ra.median(), star.dec.median()), abs=3e-6)
        assert curve.series[0].survey == "WISE"
        assert curve.series[0].exposures["mjd"].tolist() == sorted(set(star.mjd))
        if key == "orig_id":
            assert curve.object_id == curve.name == str(star.orig_id.iloc[0])


@pytest.mark.parametrize("name", PHOTOMETRY)
def test_every_value_and_flag_is_kept(irsa, name):
    rows = oracle(irsa / name).sort_values(["mjd", "w1mpro", "dec"])
    file = read_photometry(irsa / name)
    found = np.concatenate([curve.series[0].exposures for batch in file.batches() for curve in batch])
    found = found[np.lexsort((found["dec_mas"], found["mag1"], found["mjd"]))]
    words = found["quality"]
    assert (file.n_rows, file.set_aside) == (len(rows), {})
    for slot, band in enumerate(("w1", "w2")):
        if f"{band}mpro" not in rows:
            assert np.isnan(found["mag2"]).all()
            continue
        mag, err = (
            rows[column].to_numpy(np.float32, na_value=np.nan) for column in (f"{band}mpro", f"{band}sigmpro")
        )
        np.testing.assert_array_equal(found[f"mag{slot + 1}"], mag)
        np.testing.assert_array_equal(found[f"err{slot + 1}"], np.where(err < 9, err, np.nan))
        assert quality.UPPER_LIMIT[slot].codes(words)[np.isfinite(mag) & np.isnan(err)].all()
        for column, field in (("cc_flags", quality.CC_FLAG), ("ph_qual", quality.PH_QUAL)):
            if column in rows:
                assert [chr(code) for code in field[slot].codes(words)] == rows[column].str[slot].tolist()
        if "moon_masked" in rows:
            assert (
                quality.MOON_MASKED[slot].codes(words) - 1 == rows.moon_masked.str[slot].astype(int)
            ).all()
    if "qual_frame" in rows:
        assert (quality.QUAL_FRAME.codes(words) - 1 == rows.qual_frame).all()
    names_frames = bool({"frame_id", "scan_id", "source_id"} & set(rows))
    assert ((found["frame"] != NO_FRAME) == names_frames).all()


def test_a_frame_has_one_code_however_it_is_written(irsa, tmp_path):
    rows = oracle(irsa / "neowise_upload_no_keywords.tbl")
    rows["frame_id"] = rows.source_id.str[:9]
    frames = []
    for columns in (["source_id"], ["scan_id", "frame_num"], ["frame_id"]):
        rows[["mjd", "w1mpro", *columns]].to_csv(tmp_path / "star.csv", index=False)
        (curve,) = read(tmp_path / "star.csv")
        frames.append(curve.series[0].exposures["frame"].tolist())
    assert frames[0] == frames[1] == frames[2]
    assert len(set(frames[0])) == len(rows)


@pytest.mark.parametrize("name", CATALOGUES)
def test_catalogues_give_entries(irsa, name):
    rows, file = oracle(irsa / name), read_photometry(irsa / name)
    assert list(file.batches()) == []
    matched = rows[rows.ra.notna()]
    assert (file.n_rows, sum(file.set_aside.values())) == (len(rows), len(rows) - len(matched))
    assert [entry.ra for entry in file.entries] == matched.ra.tolist()
    assert [entry.w1_mag for entry in file.entries if entry.w1_mag] == matched.w1mpro[
        matched.w1sigmpro.notna()
    ].tolist()
    for column in {"designation", "var_flg", "cc_flags"} & set(rows):
        assert [getattr(entry, column) for entry in file.entries] == matched[column].tolist()


@pytest.mark.parametrize(("name", "what"), OTHERS.items())
def test_other_files_are_told_for_what_they_are(irsa, name, what):
    with pytest.raises(InputError, match=what):
        read(irsa / name)


@pytest.mark.parametrize("folder", ["wise", "eros_lmc", "stripe82_rrlyrae"])
def test_sets_keyed_by_id(public_data, folder):
    objects = pd.read_csv(public_data / folder / "objects.csv", dtype={"object_id": str}).set_index(
        "object_id"
    )
    rows = pd.read_parquet(public_data / folder / "photometry.parquet")
    curves = read(public_data / folder / "photometry.parquet", public_data / folder / "objects.csv")
    mag = rows["mag"] if "mag" in rows else rows.w1mpro.fillna(rows.w2mpro)
    if "source_table" in rows:  # forced photometry at one time is one frame, whatever its value
        mag = mag.mask(rows.source_table == "allwise_mep", 0)
    distinct = rows.assign(mag=mag, band=rows.get("band", "W")).drop_duplicates(
        ["object_id", "band", "mjd", "mag"]
    )
    assert {c.object_id: c.n_exposures for c in curves} == distinct.object_id.astype(
        str
    ).value_counts().to_dict()
    given = {curve.object_id: curve.dec for curve in curves if curve.position_origin == PositionOrigin.GIVEN}
    assert given == pytest.approx(objects.dec_deg.dropna().to_dict())


def test_a_folder_of_stars_is_named_by_its_files_or_by_a_table(public_data):
    alone = {curve.name: curve for curve in read(public_data / "wise/stars")}
    assert (len(alone), alone["BK_Peg"].n_exposures, alone["BK_Peg"].ra) == (13, 241, None)
    listed = {
        curve.name: curve for curve in read(public_data / "wise/stars", public_data / "wise/objects.csv")
    }
    assert (listed["BK Peg"].ra, listed["V392 Car"].n_exposures) == (356.78528, 434)
