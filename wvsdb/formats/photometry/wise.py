"""IRSA's columns for frames and quality, which any table of WISE photometry may have."""

from typing import Any

import numpy as np

from wvsdb.formats.table import Chunk, Column, Table, arrow
from wvsdb.formats.table.arrow import Bytes
from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.lightcurve.exposures import NO_FRAME, frame_code
from wvsdb.science.lightcurve.quality import Origin

NEOWISE_START_MJD = 56_000
_NUMBER_FLAGS = {"qualframe": "qual_frame", "qifact": "qi_fact", "saasep": "saa_sep_deg"}
_NUMBER_FLAGS |= {"nb": "nb", "na": "na", "ssoflg": "sso_flg"}
_FRAME_KEYS = ("frameid", "scanid", "framenum", "sourceid")
_OTHER_KEYS = (*_FRAME_KEYS, "ccflags", "phqual", "moonmasked", "sourcetable", "cat")
_FIT_KEYS = ("w1rchi2", "w2rchi2", "w1rchi2ep", "w2rchi2ep")
_MEP_KEYS = ("w1mproep", "w2mproep", "cntrmf", "sourceidmf")
_SINGLE_EXPOSURE_KEYS = ("qualframe", "phqual", "scanid", "allwisecntr", "w1snr", "sigra", "w1mproallwise")
_MAX_FRAME_NUM = 798


class WiseColumns:
    def __init__(self, table: Table) -> None:
        self.found = {
            key: column for key in (*_NUMBER_FLAGS, *_OTHER_KEYS, *_FIT_KEYS) if (column := table.find(key))
        }
        self.is_mep, self.is_single_exposure = table.has(*_MEP_KEYS), table.has(*_SINGLE_EXPOSURE_KEYS)
        # Both are there when someone has stacked the multi-epoch table on a single-exposure one.
        stacked = table.has("w1mpro", "w2mpro") and table.has("w1mproep", "w2mproep")
        self._mep_mags = [c for key in _MEP_KEYS[:2] if stacked and (c := table.find(key))]

    @property
    def columns(self) -> list[Column]:
        return [*self.found.values(), *self._mep_mags]

    def arguments(self, chunk: Chunk, mjd: Floats) -> dict[str, Any]:
        """Keyword arguments for `build_exposures`."""
        found = self.found
        given: dict[str, Any] = {
            name: chunk.numbers(found[k]) for k, name in _NUMBER_FLAGS.items() if k in found
        }
        given["rchi2"] = [
            first_given(chunk, [found.get(f"{band}rchi2"), found.get(f"{band}rchi2ep")])
            for band in ("w1", "w2")
        ]
        if "ccflags" in found:
            given["cc_flag"] = _band_characters(chunk, found["ccflags"], 4)
        if "phqual" in found:
            given["ph_qual"] = _band_characters(chunk, found["phqual"], 0)
        if "moonmasked" in found:
            narrow, wide = (_band_characters(chunk, found["moonmasked"], width) for width in (2, 4))
            masks = np.where(mjd > NEOWISE_START_MJD, narrow, wide)
            given["moon_masked"] = np.where(masks == 0, np.nan, masks != ord("0"))
        return given | {"frame": self._frames(chunk), "origin": self._origins(chunk, mjd)}

    def _frames(self, chunk: Chunk) -> Ints:
        frames = np.full(chunk.n_rows, NO_FRAME)
        if "scanid" in self.found and "framenum" in self.found:
            scans = arrow.leading_bytes(chunk.text(self.found["scanid"], numeric=True), 6)
            frames = _frame_codes(scans, chunk.numbers(self.found["framenum"]))
        for key, ending in (("frameid", 0), ("sourceid", ord("-"))):
            if key in self.found and (frames == NO_FRAME).any():
                text = arrow.leading_bytes(chunk.text(self.found[key], numeric=True), 10)
                numbers = np.where(text[9] == ending, _decimal(text[6:9]), -1)
                frames = np.where(frames == NO_FRAME, _frame_codes(text, numbers), frames)
        return frames

    def _origins(self, chunk: Chunk, mjd: Floats) -> Ints:
        is_mep = np.full(chunk.n_rows, self.is_mep)
        is_single = np.full(chunk.n_rows, self.is_single_exposure or bool(self._mep_mags))
        if (mep_mag := first_given(chunk, self._mep_mags)) is not None:
            is_mep = np.isfinite(mep_mag)
        if "sourcetable" in self.found:
            codes, tables = chunk.categories(self.found["sourcetable"])
            is_mep = np.array([*("mep" in name.lower() for name in tables), False])[codes]
            is_single |= codes >= 0
        is_mep &= mjd < NEOWISE_START_MJD
        origins = np.where(
            is_mep, Origin.ALLWISE_MEP, np.where(is_single, Origin.SINGLE_EXPOSURE, Origin.UNKNOWN)
        )
        if "cat" in self.found and is_mep.any():
            origins[is_mep & (chunk.numbers(self.found["cat"]) == 0)] = Origin.ALLWISE_REJECT
        return origins


def first_given(chunk: Chunk, columns: "list[Column] | list[Column | None]") -> Floats | None:
    """In each row, the number of the first of these columns that has one."""
    merged = None
    for numbers in (chunk.numbers(column) for column in columns if column):
        merged = numbers if merged is None else np.where(np.isnan(merged), numbers, merged)
    return merged


def _band_characters(chunk: Chunk, column: Column, full_width: int) -> Bytes:
    """The ASCII codes for W1 and W2 of a flag that has a character for each band; 0 where not given."""
    codes, flags = chunk.categories(column)
    if column.key == "phqual":
        flags = [flag.upper() for flag in flags]
    digits = [flag.partition(".")[0] for flag in flags]
    # Read as numbers, as spreadsheets and pandas do, 0000 and 0100 come back as 0 and 100.
    if not chunk.is_text(column) or "0" in digits or "1" in digits:
        flags = [flag.zfill(full_width) if flag.isdigit() else flag for flag in digits]
    pairs = b"".join(flag.encode("ascii", "replace")[:2].ljust(2, b"\0") for flag in [*flags, ""])
    return np.frombuffer(pairs, np.uint8).reshape(-1, 2).T.take(codes, axis=1)


def _decimal(characters: Bytes) -> Ints:
    """The number that digits spell, one row of `characters` a place; -1 where one is no digit."""
    digits = characters - np.uint8(ord("0"))
    number = np.zeros(digits.shape[1], np.int64)
    for place in digits:
        number = number * 10 + place
    return np.where((digits <= 9).all(axis=0), number, -1)


def _frame_codes(scan_id: Bytes, frame_num: Floats | Ints) -> Ints:
    scan, letter = _decimal(scan_id[:5]), (scan_id[5] | 0x20).astype(np.int64) - ord("a")
    valid = (scan >= 0) & (letter >= 0) & (letter < 26) & (frame_num >= 0) & (frame_num <= _MAX_FRAME_NUM)
    return np.where(valid, frame_code(scan, letter, np.where(valid, frame_num, 0).astype(np.int64)), NO_FRAME)
