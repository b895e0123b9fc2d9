"""Random forests as plain arrays: growing them, their votes, and what the votes rest on."""

from wvsdb.science.forest.trees import Forest

__all__ = ["Forest"]
