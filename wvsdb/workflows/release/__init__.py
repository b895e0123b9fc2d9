"""Frozen catalogues: making, exporting and verifying them."""
