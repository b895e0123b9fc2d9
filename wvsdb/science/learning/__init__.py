"""Training a model, and the study of how good it is."""

from wvsdb.science.learning.training import train_model

__all__ = ["train_model"]
