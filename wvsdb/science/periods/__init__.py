"""Period search: the paper's periodogram peak, and the adopted period with its verdict."""

from wvsdb.science.periods.adopt import find_period, solve_periods
from wvsdb.science.periods.gls import Peak, gls_peak
from wvsdb.science.periods.solution import FoldedFit, PeriodSolution

__all__ = ["FoldedFit", "Peak", "PeriodSolution", "find_period", "gls_peak", "solve_periods"]
