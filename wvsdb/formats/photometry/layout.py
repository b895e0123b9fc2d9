"""Which columns of a table hold its times and magnitudes."""

import re
from dataclasses import dataclass

from wvsdb.errors import InputError
from wvsdb.formats.photometry.surveys import SurveyColumns
from wvsdb.formats.photometry.wise import WiseColumns
from wvsdb.formats.table import Column, Table, roles
from wvsdb.formats.table.times import TimeColumns, find_time
from wvsdb.science.lightcurve.quality import TimeScale

_OTHER_BANDS = ("u", "b", "v", "g", "r", "i", "z", "y", "j", "h", "k", "ks", "bp", "rp")


@dataclass(frozen=True, slots=True)
class Magnitudes:
    """A magnitude and its error. Where a table has several columns for one, the first given counts."""

    mag: list[Column]
    err: list[Column]
    band: str | None = None  # where the column's name gives it


@dataclass(frozen=True, slots=True)
class Layout:
    time: TimeColumns
    magnitudes: list[Magnitudes]
    is_wise_pair: bool  # `magnitudes` is W1 and W2, side by side
    band: Column | None
    survey: Column | None
    wise: WiseColumns
    ground: SurveyColumns

    @property
    def columns(self) -> list[Column | None]:
        measured = [column for pair in self.magnitudes for column in (*pair.mag, *pair.err)]
        flags = [*self.wise.columns, *self.ground.columns]
        return [self.time.time, self.time.date, *measured, self.band, self.survey, *flags]


_last_layout: dict[tuple[object, ...], Layout] = {}


def find_layout(table: Table) -> Layout:
    """Raises `InputError`, saying what the table is, if it is not photometry."""
    key = (table.has_header, *table.columns)
    if (layout := _last_layout.get(key)) is None:
        _last_layout.clear()
        layout = _last_layout[key] = _new_layout(table)
    return layout


def _new_layout(table: Table) -> Layout:
    wise, ground = WiseColumns(table), SurveyColumns(table)
    if not table.has_header and len(table.columns) == 3:
        days, mag, err = table.columns
        time = TimeColumns(days, None, TimeScale.OBSERVER_UTC, False, None)
        return Layout(time, [Magnitudes([mag], [err])], False, None, None, wise, ground)
    found_time = find_time(table)
    if found_time is None:
        raise _without_time(table)

    pair = [_wise_band(table, band) for band in ("w1", "w2")]
    band, survey = table.find(*roles.BAND) or ground.band, table.find(*roles.SURVEY)
    has_irsa_names = table.has("w1mpro", "w2mpro", "w1mproep", "w2mproep")
    if table.has(*roles.MAG) and (band or not has_irsa_names):
        plain = Magnitudes(_first(table, roles.MAG), _first(table, roles.MAG_ERR))
        return Layout(found_time, [plain], False, band, survey, wise, ground)
    if any(magnitudes.mag for magnitudes in pair):
        return Layout(found_time, pair, True, None, None, wise, ground)
    if named := _other_bands(table):
        return Layout(found_time, named, False, None, survey, wise, ground)
    if any("flux" in column.key for column in table.columns):
        raise table.error("it has fluxes but no magnitudes. Add a column mag, or w1mpro for WISE.")
    raise table.lacks("magnitude", "w1mpro or mag")


def _first(table: Table, role: roles.Role) -> list[Column]:
    column = table.find(*role)
    return [column] if column else []


def _wise_band(table: Table, band: str) -> Magnitudes:
    mag = [*_first(table, (f"{band}mpro",)), *_first(table, (f"{band}mproep",))]
    err = [*_first(table, (f"{band}sigmpro",)), *_first(table, (f"{band}sigmproep",))]
    if mag:
        return Magnitudes(mag, err or _first(table, (*roles.band_err(f"{band}mpro"), f"{band}err")))
    if table.has("w1mpro", "w1mproep"):  # then W2mag is a catalogue's mean, or aperture photometry
        return Magnitudes([], [])
    errors = (*roles.band_err(band), f"{band}sigmag", f"{band}sigm", f"magerr{band}")
    return Magnitudes(_first(table, roles.band_mag(band)), _first(table, errors) or err)


def _other_bands(table: Table) -> list[Magnitudes]:
    named = []
    for band in _OTHER_BANDS:
        mag, err = table.find(*roles.band_mag(band)), _first(table, (*roles.band_err(band), f"magerr{band}"))
        # A lone letter is a band only beside its error: z and b are also a redshift and a latitude.
        if mag and (mag.key != band or err):
            as_written = re.sub(r"(?i)mag(nitude)?|[\W_]|\(.*|\[.*", "", mag.name)
            named.append(Magnitudes([mag], err, as_written))
    if len(named) == 1 and not named[0].err:
        return [Magnitudes(named[0].mag, _first(table, roles.MAG_ERR), named[0].band)]
    return named


def _without_time(table: Table) -> InputError:
    if table.has("w1mcorr", "w2mcorr"):
        return table.error(
            "it is a table of NEOWISE saturation corrections, not photometry. wvsdb applies its own."
        )
    if table.has("w1mpro", "w2mpro", "w1mproep"):
        return table.error(
            "it is WISE photometry with no time column. Run the query again with mjd selected."
        )
    if table.has(*roles.ID_OR_NAME) and table.has(*roles.RA, *roles.TYPE):
        return table.error(
            "it has no time column: it is a list of stars, not photometry. Give it with --sources, "
            "or to `wvsdb labels import`."
        )
    return table.lacks("time", "mjd, jd, hjd, bjd or time")
