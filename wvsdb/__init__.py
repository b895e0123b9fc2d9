"""wvsdb, the WISE Variable Star Database."""

__version__ = "0.1.0"
