"""Times as MJD, JD, HJD, BJD or ISO dates."""

import datetime
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow, roles
from wvsdb.formats.table.model import Chunk, Column, Table
from wvsdb.science.arrays import Floats
from wvsdb.science.lightcurve.quality import TimeScale

MJD_ZERO_JD = 2_400_000.5
_UNIX_EPOCH_MJD = 40_587
_SPREADSHEET_DATES = (32_874, 47_484)  # 1990 to 2030, which as MJDs are 1948 to 1988
_NOT_DAYS = ("s", "sec", "seconds", "min", "minutes", "h", "hr", "hours", "a", "y", "yr", "year", "years")
_MJD_ZERO = datetime.datetime(1858, 11, 17, tzinfo=datetime.UTC)
_WITH_OFFSET = re.compile(r"(?i)\b([hb]?jd)(?:_?(?:utc|tdb))?\s*[-_\N{MINUS SIGN}]?\s*(24\d{5}(?:\.\d+)?)")
_SCALES = {"bjd": TimeScale.BARYCENTRIC_TDB, "hjd": TimeScale.HELIOCENTRIC_UTC}


@dataclass(frozen=True, slots=True)
class TimeColumns:
    time: Column
    date: Column | None  # for a table that gives the date and the time of day apart
    scale: TimeScale
    is_julian: bool  # its name says JD, not MJD
    offset_days: float | None  # from a name such as HJD-2450000

    @property
    def is_unitless(self) -> bool:
        return self.time.key in roles.PLAIN_TIME and not self.time.unit and self.offset_days is None

    def mjd(self, chunk: Chunk) -> Floats:
        """Days since JD 2400000.5 on `scale`, NaN where missing."""
        array = chunk.arrays[self.time]
        if pa.types.is_timestamp(array.type):
            per_day = 86_400 * {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[array.type.unit]
            return arrow.floats(pc.cast(array, pa.int64())) / per_day + _UNIX_EPOCH_MJD
        try:
            days = chunk.numbers(self.time)
        except InputError:
            if not re.search(r"\d[-/:]\d|\d\.\d+\.\d|[A-Za-z]{3}.*\d", chunk.first_text(self.time)):
                raise
            return self._from_dates(chunk)
        if array.type == pa.float32() and (days > 2**15).any():
            message = "32-bit floats round these times by minutes or more. Export them with 64 bits."
            raise chunk.error(int(np.argmax(days > 2**15)), self.time, message)
        if self.time.unit in _NOT_DAYS:
            raise chunk.error(
                0, self.time, f"the times are in {self.time.unit!r}. Give MJD, JD or ISO dates."
            )

        if self.date and self.is_unitless and (days <= 24).any() and not (days > 24).any():
            message = f"it may be the hour of column {self.date.name!r}. Write it as 06:30:00, or give MJDs."
            raise chunk.error(0, self.time, message)
        if self.time.key in roles.PLAIN_TIME and not self.time.unit.endswith("jd"):
            is_serial = (days > _SPREADSHEET_DATES[0]) & (days < _SPREADSHEET_DATES[1])
            if is_serial.any() and not (days > _SPREADSHEET_DATES[1]).any():
                row = int(np.argmax(is_serial))
                message = f"{days[row]} may be a spreadsheet's date. Write ISO dates, or name the column mjd."
                raise chunk.error(row, self.time, message)

        is_full_jd = days > MJD_ZERO_JD
        if 2 * np.count_nonzero(is_full_jd) > np.count_nonzero(days > 0):
            return days - MJD_ZERO_JD
        if self.offset_days is not None:
            return days + (self.offset_days - MJD_ZERO_JD)
        if self.is_julian and (days > 0).any():
            row = int(np.argmax((days > 0) & ~is_full_jd))
            raise chunk.error(
                row,
                self.time,
                f"{days[row]} is a shortened Julian date. Put what was subtracted in the column's name, "
                f"as in {self.time.name}-2450000, or name it MJD if it is one.",
            )
        return np.where(is_full_jd, days - MJD_ZERO_JD, days) if is_full_jd.any() else days

    def _from_dates(self, chunk: Chunk) -> Floats:
        texts = chunk.text(self.time, numeric=True).to_pylist()
        if self.date and re.match(r"\d\d?:", chunk.first_text(self.time)):
            dates = chunk.texts(self.date)
            texts = [
                date and time and f"{re.split('[T ]', date)[0]} {time}"
                for date, time in zip(dates, texts, strict=True)
            ]
        mjd = np.full(len(texts), np.nan)
        for row, text in enumerate(texts):
            if text:
                # With the year first, slashes and a one-digit hour leave no doubt.
                iso = re.sub(r" (?=\d:)", " 0", text.removesuffix("UTC").strip().replace("/", "-"))
                try:
                    moment = datetime.datetime.fromisoformat(iso)
                except ValueError:
                    message = f"{text[:60]!r} is not a time. Write MJD, JD or a date as 2015-03-21T04:05:06."
                    raise chunk.error(row, self.time, message) from None
                elapsed = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _MJD_ZERO
                mjd[row] = elapsed.total_seconds() / 86_400
        return mjd


def find_time(table: Table) -> TimeColumns | None:
    """The observer's own time where a table gives several."""
    offsets = {c: found for c in table.columns if (found := _WITH_OFFSET.search(f"{c.name} {c.unit}"))}
    column = table.find(*roles.MJD, *roles.JD, *roles.BJD, *roles.HJD) or next(iter(offsets), None)
    column = column or table.find(*roles.PLAIN_TIME)
    if column is None:
        return None
    if offset := offsets.get(column):
        scale = _SCALES.get(offset[1].lower(), TimeScale.OBSERVER_UTC)
        return TimeColumns(column, None, scale, True, float(offset[2]))
    kind = roles.key_and_unit(column.unit)[0] if column.key in roles.PLAIN_TIME else column.key
    scale = _SCALES.get(
        "bjd" if kind in roles.BJD else "hjd" if kind in roles.HJD else "", TimeScale.OBSERVER_UTC
    )
    is_julian = kind in (*roles.JD, *roles.BJD, *roles.HJD) and not re.search("mjd|m[hb]jd", kind)
    date = table.find(*roles.DATE) if column.key in roles.PLAIN_TIME else None
    return TimeColumns(column, None if date is column else date, scale, is_julian, None)
