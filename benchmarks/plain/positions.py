"""Cones and cross-matches with astropy, on a catalogue in a FITS file."""

import functools

from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import Table


@functools.cache
def _with_positions(path):
    table = Table.read(path, memmap=True)
    return table, SkyCoord(table["ra"], table["dec"], unit="deg")


def cone(catalogue_path, ra_deg, dec_deg, radius_arcsec):
    """The great-circle test runs only on a band of declination."""
    table, positions = _with_positions(catalogue_path)
    band = (abs(table["dec"].value - dec_deg) <= radius_arcsec / 3600).nonzero()[0]
    separation = positions[band].separation(SkyCoord(ra_deg, dec_deg, unit="deg"))
    return len(table[band[separation <= radius_arcsec * units.arcsec]])


def crossmatch(catalogue_path, targets_path, radius_arcsec, csv_path=None):
    """astropy keeps the catalogue's k-d tree between calls."""
    table, positions = _with_positions(catalogue_path)
    nearest, separation, _ = _with_positions(targets_path)[1].match_to_catalog_sky(positions)
    matches = table[nearest[separation <= radius_arcsec * units.arcsec]]
    if csv_path:
        matches.write(csv_path, overwrite=True)
    return len(matches)
