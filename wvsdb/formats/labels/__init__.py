"""Catalogues of variable stars, and users' own tables of types."""
