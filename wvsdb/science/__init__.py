"""Numerics on numpy arrays. Nothing here knows a database, a user's file or a network."""
