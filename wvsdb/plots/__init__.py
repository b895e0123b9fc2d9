"""Figures for reports, pages and `--plot`. Only this package imports matplotlib."""
