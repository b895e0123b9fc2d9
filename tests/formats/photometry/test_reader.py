import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from wvsdb.errors import InputError
from wvsdb.formats import PhotometryFile, find_files, read, read_photometry
from wvsdb.formats.photometry import batching, stars
from wvsdb.formats.table import parquet
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.lightcurve.quality import Origin

VISITS = (57_000 + 182.5 * np.arange(3)[:, None] + 0.0655 * np.arange(10)).ravel()


def detections(dec_arcsec, n_rows=30, **columns):
    rng = np.random.default_rng(int(dec_arcsec))
    positions = {
        "ra": 10 + rng.normal(0, 0.2, n_rows) / 3600,
        "dec": rng.normal(dec_arcsec, 0.2, n_rows) / 3600,
    }
    mags = {name: rng.uniform(11, 12, n_rows).round(3) for name in ("w1mpro", "w2mpro")}
    errors = {"w1sigmpro": 0.02, "w2sigmpro": 0.03}
    return pd.DataFrame({"mjd": VISITS[:n_rows], **positions, **mags, **errors, **columns})


def summary(curves):
    return sorted(
        (c.name, c.dec, [(s.survey, s.band, str(s.exposures.tolist())) for s in c.series]) for c in curves
    )


def sizes(path):
    return {curve.name: curve.n_exposures for curve in read(path)}


def long_format(rows):
    common = rows.drop(columns=["w1mpro", "w1sigmpro", "w2mpro", "w2sigmpro"])
    return pd.concat(
        common.assign(band=band.upper(), mag=rows[f"{band}mpro"], mag_err=rows[f"{band}sigmpro"])
        for band in ("w1", "w2")
    )


def test_a_cone_names_its_dominant_star_after_the_file(saved):
    rows = pd.concat([detections(0), detections(8, 4)]).assign(allwise_cntr=None)
    found = sizes(saved(rows.to_csv(), "RR Lyr.csv"))
    assert found.pop("RR Lyr") == 30
    assert [(name[:3], size) for name, size in found.items()] == [("J00", 4)]
    assert all(
        name.startswith("J00") for name in sizes(saved(pd.concat([detections(0), detections(8)]).to_csv()))
    )


def test_an_uploads_name_goes_to_its_target_and_not_to_a_better_seen_neighbour(saved):
    upload = {"cntr_01": 1, "name_01": "faint one", "ra_01": 10.0, "dec_01": 0.0}
    unmatched = pd.DataFrame([upload | {"cntr_01": 2, "name_01": "nothing", "ra_01": 20.0}])
    file = read_photometry(
        saved(pd.concat([detections(0, 12, **upload), detections(5, **upload), unmatched]).to_csv())
    )
    (curves,) = file.batches()
    assert {curve.object_id: curve.n_exposures for curve in curves} == {"faint one": 12, None: 30}
    assert file.set_aside == {"uploaded target with no match": 1}


def test_two_targets_on_one_star_give_one_star(saved):
    rows = pd.concat([detections(0, cntr_01=1), detections(0, cntr_01=2)])
    assert sizes(saved(rows.to_csv())) == {"table": 30}


def test_an_id_groups_rows_but_a_row_number_does_not(saved):
    rows = detections(0).drop(columns=["ra", "dec"])
    assert sizes(saved(rows.assign(source_id=np.arange(30) // 20).to_csv())) == {"0": 20, "1": 10}
    assert sizes(saved(rows.assign(id=np.arange(30)).to_csv())) == {"table": 30}
    assert sizes(saved(rows.assign(id=7, name="SW And").to_csv())) == {"SW And": 30}


def test_stars_with_nothing_to_tell_them_apart_are_refused(saved):
    rows = pd.concat([detections(k, which=k) for k in range(4)]).drop(columns=["ra", "dec"])
    with pytest.raises(InputError, match="120 rows have only 30 different times"):
        read(saved(rows.to_csv()))


def test_curves_stacked_under_an_unknown_id_column_are_refused(saved):
    def curve(kic, start_mjd, mag):
        return pd.DataFrame({"KIC": kic, "mjd": start_mjd + np.arange(30) * 1.1, "mag": mag, "err": 0.02})

    with pytest.raises(InputError, match=r"same dates twice, near 12\.0 and 14\.0 mag"):
        read(saved(pd.concat([curve(1, 55000, 12), curve(2, 55000.3, 14)]).to_csv()))
    # One star may fade between two parts that come in any order, or be given twice.
    for second in (curve(1, 54000, 14), curve(1, 55000.3, 12.1)):
        assert sizes(saved(pd.concat([curve(1, 55000, 12), second]).to_csv())) == {"table": 60}


def test_one_id_at_distant_positions_is_refused(saved):
    near = [detections(0, id="a"), detections(100, id="b"), detections(250, id="b")]
    assert sizes(saved(pd.concat(near).to_csv())) == {"a": 30, "b": 60}
    with pytest.raises(InputError, match="the rows of a lie over 3 arcmin apart"):
        read(saved(pd.concat([*near, detections(3600, 12, id="a")]).to_csv()))


def test_a_source_column_that_names_surveys_is_no_id(saved):
    assert sizes(saved("source,mjd,mag,band\nZTF,58000,12,r\nASAS-SN,58001,12,V\n")) == {"table": 2}
    assert sizes(saved("source,mjd,mag\nZTF18abc,58000,12\nTESS 5,58001,12\n")) == {
        "ZTF18abc": 1,
        "TESS 5": 1,
    }


def test_errors_in_millimagnitudes(saved):
    [curve] = read(saved("mjd,mag,mag_err (mmag)\n58000,12,5\n58001,12,20\n"))
    assert curve.series[0].exposures["err1"].tolist() == pytest.approx([0.005, 0.02])


def test_long_format_wise_equals_wide(saved):
    rows = pd.concat([detections(0, object_id="a"), detections(50, object_id="b")], ignore_index=True)
    rows.loc[3, ["w1mpro", "w1sigmpro"]] = rows.loc[4, ["w2mpro", "w2sigmpro"]] = rows.loc[5, "w2sigmpro"] = (
        np.nan
    )
    wide = summary(read(saved(rows.to_csv())))
    assert summary(read(saved(long_format(rows).to_csv()))) == wide
    assert (
        summary(read(saved(long_format(pd.concat([rows, rows])).sample(frac=1, random_state=0).to_csv())))
        == wide
    )


def test_survey_and_band(saved):
    def series(text, **options):
        return [(s.survey, s.band, len(s.exposures)) for s in read(saved(text), **options)[0].series]

    two_bands = "mjd,mag,filter\n58000,12,r\n58001,13,g\n58002,12,r\n"
    assert series(two_bands) == [("other", "g", 1), ("other", "r", 2)]
    assert series(two_bands, survey="ZTF") == [("ZTF", "g", 1), ("ZTF", "r", 2)]
    assert series("mjd,mag,band,survey\n58000,12,V,ASAS\n58001,9,w2,\n") == [
        ("ASAS", "V", 1),
        ("WISE", "W1+W2", 1),
    ]
    assert series("mjd,Vmag,e_Vmag,Bmag\n58000,12,.1,13\n58001,12,.1,\n") == [
        ("other", "B", 1),
        ("other", "V", 2),
    ]
    assert series("mjd,mag\n58000,12\n") == [("other", "unknown", 1)]
    wise_cadence = "".join(f"{mjd} 12.0 0.1\n" for mjd in VISITS)
    assert series(wise_cadence) == [("WISE", "W1+W2", 30)]
    assert series(wise_cadence, survey="mine") == [("mine", "unknown", 30)]


def test_impossible_rows_are_set_aside_and_counted(saved):
    rows = [
        "a,58000,12,1,2",
        "a,58001,12,,",
        "a,58009,12,1,2",
        "a,-2409998.5,12,1,2",
        "a,0,12,1,2",
        "a,,12,1,2",
    ]
    rows += [",58002,12,1,2", "a,58003,99.99,1,2", "a,58004,12,1,95"]
    file = read_photometry(saved("\n".join(["id,mjd,mag,ra,dec", *rows])))
    assert [curve.n_exposures for batch in file.batches() for curve in batch] == [3]
    assert file.n_rows == 9
    once = ["no time", "no star id", "no magnitude", "impossible position"]
    assert file.set_aside == {"impossible time": 2, **dict.fromkeys(once, 1)}
    with pytest.raises(InputError, match="no row can be used"):
        read(saved("time,mag\n1500000000,12\n"))


def test_flags_that_a_spreadsheet_made_numbers(saved):
    text = "mjd,w1mpro,cc_flags,moon_masked\n55300,9,{},{}\n55301,9,{},{}\n58000,9,0h00,{}\n"
    as_served = summary(read(saved(text.format("0000", "0100", "0000", "0010", "01"))))
    assert summary(read(saved(text.format(0, 100, 0, 10, 1)))) == as_served
    (curve,) = read(saved(text.format(0, 100, 0, 10, 1)))
    assert quality.MOON_MASKED[1].codes(curve.series[0].exposures["quality"]).tolist() == [2, 1, 2]


def test_stacked_multi_epoch_and_neowise_tables(saved):
    text = "mjd,w1mpro_ep,w1mpro,cat\n55300,9.1,,1\n55301,9.2,,0\n58000,,9.3,\n"
    exposures = read(saved(text))[0].series[0].exposures
    assert exposures["mag1"] == pytest.approx([9.1, 9.2, 9.3])
    origins = [Origin.ALLWISE_MEP, Origin.ALLWISE_REJECT, Origin.SINGLE_EXPOSURE]
    assert quality.ORIGIN.codes(exposures["quality"]).tolist() == origins


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("form", ["by id", "by position", "long"])
def test_a_file_of_many_batches_gives_whole_stars(tmp_path, monkeypatch, form, shuffled):
    places = [100 * (k // 2) + 5 * (k % 2) for k in range(40)]  # pairs of neighbours
    rows = pd.concat([detections(place, object_id=place) for place in places])
    rows = {"by id": rows, "by position": rows.drop(columns="object_id"), "long": long_format(rows)}[form]
    rows.to_parquet(tmp_path / "field.parquet")
    at_once = summary(read(tmp_path / "field.parquet"))
    (rows.sample(frac=1, random_state=0) if shuffled else rows).to_parquet(tmp_path / "field.parquet")
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 50)
    monkeypatch.setattr(batching, "BATCH_ROWS", 100)
    monkeypatch.setattr("wvsdb.formats.photometry.spill._BLOCKS_PER_BATCH", 25)

    batches = list(read_photometry(tmp_path / "field.parquet").batches())
    assert [curve.n_exposures for batch in batches for curve in batch] == [30] * 40
    assert max(map(len, batches)) <= 8
    assert summary(read(tmp_path / "field.parquet")) == at_once


def test_a_star_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(stars, "MAX_EXPOSURES", 29)
    with pytest.raises(InputError, match="a star has more than"):
        read(saved(detections(0).to_csv()))


@pytest.mark.parametrize(
    "text", ["ra,dec,mjd,w1mpro\n", "\\RowsRetrieved = 0\n|  mjd|w1mpro|\n| real|  real|\n", "mjd mag"]
)
def test_an_empty_reply_is_no_error(saved, text):
    file = read_photometry(saved(text))
    assert (list(file.batches()), file.n_rows, file.notes) == ([], 0, [])


def test_catalogue_keys_are_kept_only_if_they_are_allwises(saved):
    text = "designation,cntr,ra,dec,w1mpro\nJ1,1238039401351044100,1,2,9\nJ2,1238039401241044100,3,4,9\n"
    file = read_photometry(saved(text))
    assert list(file.batches()) == []
    assert [entry.allwise_cntr for entry in file.entries] == [1238039401351044100, None]


def test_folders_give_their_tables_once(tmp_path):
    (tmp_path / "deep/.hidden").mkdir(parents=True)
    for name in ("b.csv", "deep/a.TBL.gz", "deep/.hidden/c.csv", "README.txt", "plot.png", "._b.csv"):
        (tmp_path / name).touch()
    assert find_files([tmp_path, tmp_path / "b.csv"]) == [tmp_path / "b.csv", tmp_path / "deep/a.TBL.gz"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no"):
        find_files([tmp_path / "empty"])


def test_reading_imports_no_slow_library(saved, tmp_path):
    detections(0, cc_flags="0000", object_id="a").to_parquet(tmp_path / "star.parquet")
    saved(detections(50, cc_flags="0000").to_csv())
    saved("|    mjd|w1mpro|\n 58000.1    9.1 \n", "star.tbl")
    slow = "{'astropy', 'numba', 'pandas', 'scipy'}"
    script = f"import sys, wvsdb.formats as f; print(len(f.read(sys.argv[1])), {slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "3 set()\n"


def test_a_listed_source_names_only_the_nearer_of_two_neighbours(saved):
    sources = saved(f"id,ra,dec\ntarget,10,{2.5 / 3600}\nfar,11,0\n", "sources.csv")
    curves = read(saved(pd.concat([detections(0), detections(4, 20)]).to_csv()), sources)
    assert {curve.object_id: curve.n_exposures for curve in curves} == {None: 30, "target": 20}


def test_a_ground_based_star_with_few_errors_is_flagged(saved):
    [curve] = read(saved("mjd,mag,err\n58000,12,0.1\n58001,12,\n58002,12,\n"))
    assert "mostly_cut" in prepare(curve).flags


def test_a_band_with_no_error_column_is_not_all_upper_limits(saved):
    rows = detections(0)
    [from_file] = read(saved(rows.drop(columns="w2sigmpro").to_csv()))
    from_arrays = light_curve(rows["mjd"], rows["w1mpro"], rows["w1sigmpro"], rows["w2mpro"])
    assert [len(prepare(curve).second.time) for curve in (from_file, from_arrays)] == [30, 30]
    [limits] = read(saved(rows.assign(w2sigmpro=None).to_csv()))
    assert prepare(limits).second is None


def n_analysed(path):
    return {curve.name: len(prepare(curve).first.time) for curve in read(path)}


def test_a_star_with_only_upper_limits_has_no_detections(saved):
    empty = {"w1sigmpro": None, "w2sigmpro": None}
    stars = [
        detections(0, object_id="seen"),
        detections(100, object_id="errors dropped", **empty),
        detections(200, object_id="faint", **empty).assign(w1mpro=16.6, w2mpro=15.2),
    ]
    expected = {"seen": 30, "errors dropped": 30, "faint": 0}
    assert n_analysed(saved(pd.concat(stars).to_csv())) == expected
    assert n_analysed(saved(long_format(pd.concat(stars)).to_csv())) == expected
    assert n_analysed(saved(stars[2].to_csv())) == {"faint": 0}
    assert n_analysed(saved(stars[2].drop(columns=list(empty)).to_csv())) == {"faint": 30}
    as_served = stars[1].assign(scan_id="11158a", frame_num=range(30))
    assert n_analysed(saved(as_served.to_csv())) == {"errors dropped": 0}


def test_limits_of_other_surveys(saved):
    text = "id,mjd,mag,mag_err,band\na,58000,12,0.1,V\na,58001,>17.1,0.2,V\nb,58000,17,,V\nc,58000,9,,Vis\n"
    text += "d,58000,17,99.990,g\ne,58000,< 14,,R\n"
    assert n_analysed(saved(text)) == {"a": 1, "b": 0, "c": 1, "d": 0, "e": 0}


def test_ztfs_flagged_exposures_are_kept_but_not_analysed(saved):
    rows = [
        f"7,{k},{2458200.503 + k},{58200 + k},15.1,0.01,{flags},zg"
        for k, flags in enumerate((0, 32768, 0, 256))
    ]
    [curve] = read(saved("\n".join(["oid,expid,hjd,mjd,mag,magerr,catflags,filtercode", *rows])))
    assert [(s.survey, s.band, len(s.exposures)) for s in curve.series] == [("ZTF", "zg", 4)]
    assert prepare(curve).first.time.tolist() == [58200, 58202]


def test_atlas_forced_photometry(saved):
    header = "###MJD          m      dm   uJy   duJy F err chi/N     RA       Dec\n"
    seen = "".join(
        f"{59000 + k}.1  16.0 0.01 1445 14 {band}  0 1.1 10.0 -5.0\n" for k, band in enumerate("ooooooocc")
    )
    others = "59010.1 16.0 0.01 1445 14 o 1 1.1 10.0 -5.0\n59011.1 -21.0 1.2 -14 15 o 0 1.1 10.0 -5.0\n"
    [curve] = read(saved(header + seen + others))
    prepared = prepare(curve)
    assert (prepared.survey, prepared.first.name, prepared.second.name) == ("ATLAS", "o", "c")
    assert prepared.first.err.tolist() == pytest.approx([0.01] * 7)
    with pytest.raises(InputError, match="differences from a template"):
        read(saved(header + seen + seen.replace("16.0 0.01 1445", "-16.0 0.01 -1445")))


def test_times_that_may_be_years_are_refused(saved):
    rows = "\n2014.37,12\n2019.5,12.1\n"
    with pytest.raises(InputError, match="may be years"):
        read(saved("time,mag" + rows))
    assert sizes(saved("time (d),mag" + rows)) == {"table": 2}


@pytest.mark.parametrize("file_format", ["ascii.ipac", "ascii.csv"])
@pytest.mark.parametrize("told_by", ["position", "id", "nothing"])
def test_small_files_read_together_as_they_do_alone(tmp_path, file_format, told_by):
    def star(k, n_rows=30):
        rows = detections(
            k, n_rows, source_id=[f"11158a{n:03}-000001" for n in range(n_rows)], cc_flags="0h00"
        )
        rows = rows.assign(object_id=10**k if k < 9 else k) if told_by == "id" else rows
        return rows.drop(columns=["ra", "dec"]) if told_by == "nothing" else rows

    plain = [star(0), star(3, 12), star(100)[::-1], star(200).assign(w1mpro=100 / 7)]
    odd = [
        pd.concat([star(0), star(8, 4)]),
        star(300).assign(mjd=np.r_[np.nan, VISITS[1:]]),
        star(400).assign(mjd=VISITS + 2_400_000.5),
        star(500).assign(source_id="mine"),
        star(600)[:0],
    ]
    paths = [tmp_path / f"{number}.txt" for number in range(len(plain + odd))]
    for path, rows in zip(paths, plain[:2] + odd + plain[2:], strict=True):
        Table.from_pandas(rows).write(path, format=file_format)
    alone, together = ([read_photometry(path) for path in paths] for _ in range(2))
    PhotometryFile.read_ahead(together)
    assert sum(file._stacked is not None for file in together) >= len(plain)

    def outcome(file):
        curves = [curve for batch in file.batches() for curve in batch]
        return summary(curves), [(c.object_id, c.ra) for c in curves], file.kind, file.n_rows, file.messages

    assert list(map(outcome, together)) == list(map(outcome, alone))


def test_one_rounded_id_among_exact_ones_does_not_merge_stars(saved):
    exact = detections(500, id="2569127201351021167")
    rounded = [detections(place, id="2569127201351020000") for place in (0, 60)]
    assert len(read(saved(pd.concat([exact, rounded[0]]).to_csv()))) == 2
    with pytest.raises(InputError, match="holds several stars, and ends in zeros"):
        read(saved(pd.concat([exact, *rounded]).to_csv()))


def test_letter_case_splits_no_survey_and_hides_no_source(saved):
    text = "name,mjd,mag,l_mag,survey\nsw and,58000,12,,ZTF\nsw and,58001,12,,ztf\nsw and,58002,19,>,ztf\n"
    [curve] = read(saved(text), saved("name,ra,dec\nSW And,1,2\n", "sources.csv"))
    assert (curve.name, curve.ra, prepare(curve).first.mag.tolist()) == ("SW And", 1, [12, 12])
