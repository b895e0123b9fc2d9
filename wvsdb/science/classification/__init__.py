"""From measurements to classes. Nothing here needs more than numpy and numba."""

from wvsdb.science.classification.decision import Decision, decide
from wvsdb.science.classification.explanation import Contribution, Explanation, explain
from wvsdb.science.classification.model import Model

__all__ = ["Contribution", "Decision", "Explanation", "Model", "decide", "explain"]
