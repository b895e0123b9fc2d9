"""Exposures as they are stored, and the one preparation that every analysis starts from."""
