"""A quick test, with no period search, of which sources are worth storing and classifying."""

from wvsdb.science.screen.score import MIN_POINTS, variability_scores

__all__ = ["MIN_POINTS", "variability_scores"]
