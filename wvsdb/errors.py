"""Failures that a user can act on. The command line prints them without a traceback."""


class WvsdbError(Exception):
    """Base of every expected failure. The message names the cause and the next step."""


class InputError(WvsdbError, ValueError):
    """A file, array or argument that cannot be used."""


class ModelError(WvsdbError):
    """A model that is missing, damaged or does not fit this version's features."""


class ServerError(WvsdbError):
    """PostgreSQL cannot be reached, started or set up."""


class SchemaError(WvsdbError):
    """The database's schema does not match this version of wvsdb."""


class ArchiveError(WvsdbError):
    """An archive cannot be reached, or its reply is an error or incomplete."""
