"""How often `find_period` is right, and whether its verdicts and errors mean what they say.

python -m benchmarks.period_accuracy [--stars N] [--tuning-half]
"""

import argparse
import zlib

import numpy as np

from benchmarks.catalina import read_catalina
from benchmarks.wise import read_wise
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import solve_periods
from wvsdb.science.simulate.field import FieldDesign, simulate_field

SEED = 2024  # not a seed that the search was developed on
ALIAS_PER_DAY = 0.001
CATALINA_GROUPS = {"EA": ("EA",), "Ecl": ("EW",), "RR": ("RRAB", "RRC", "RRD", "BLAZHKO")}
STEADY = ("EA", "EW", "RR", "CEP")


def is_right(found, listed, tolerance):
    return (np.abs(found / listed - 1) < tolerance) & (np.abs(1 / found - 1 / listed) < ALIAS_PER_DAY)


class Scores:
    def __init__(self, curves, listed_days, tolerance):
        solutions = [solve_periods(curve) for curve in curves]
        self.listed = np.array(listed_days)
        for name in (
            "period",
            "period_err",
            "second_period",
            "gls_period",
            "verdict",
            "false_alarm_probability",
        ):
            setattr(self, name, np.array([getattr(each, name) for each in solutions]))
        self.right = is_right(self.period, self.listed, tolerance)
        self.gls_right = is_right(self.gls_period, self.listed, tolerance)
        self.second_right = is_right(self.second_period, self.listed, tolerance)
        self.secure = self.verdict == "secure"


def show(name, hits, goal=""):
    print(f"  {name:62} {np.sum(hits):6} of {len(hits):6} {100 * np.mean(hits):6.1f} %  {goal}")


def score_wise():
    stars = [star for star in read_wise() if star.is_steady]
    scores = Scores((star.curve for star in stars), [star.period_days for star in stars], 0.002)
    print("Real WISE eclipsing, RR Lyrae and Cepheid stars, within 0.2 %")
    show("the listed period", scores.right, "goal 44")
    show("  by the plain GLS peak", scores.gls_right)
    show("secure periods that are the listed one", scores.right[scores.secure], "goal 97 %")
    show("  counting either mode of a double-mode star", (scores.right | scores.second_right)[scores.secure])
    show("right periods that are secure", scores.secure[scores.right], "goal 80 %")
    for j in np.flatnonzero(~scores.right):
        second = f", second mode {scores.second_period[j]:.5f}" if scores.second_period[j] > 0 else ""
        print(
            f"    miss: {stars[j].name}, listed {scores.listed[j]:.5f}, found {scores.period[j]:.5f} "
            f"({scores.verdict[j]}{second})"
        )


def score_catalina(tuning_half):
    catalina = read_catalina()
    kept = np.flatnonzero(
        [(zlib.crc32(curve.object_id.encode()) % 2 == 0) == tuning_half for curve in catalina.curves]
    )
    scores = Scores((prepare(catalina.curves[j]) for j in kept), catalina.period_days[kept], 0.001)
    groups = {name: np.isin(catalina.labels[kept], codes) for name, codes in CATALINA_GROUPS.items()}
    print(f"Real Catalina stars, the {'tuning' if tuning_half else 'held-out'} half, within 0.1 %")
    for name, members in groups.items():
        show(f"the listed period, {name}", scores.right[members], f"goal {85 if name == 'EA' else 92} %")
    steady = np.any(list(groups.values()), axis=0)
    show("secure periods that are right, those three", scores.right[scores.secure & steady], "goal 97 %")
    for name, members in groups.items():
        show(f"  {name}", scores.right[scores.secure & members])
    show("  all other classes", scores.right[scores.secure & ~steady])
    show("  every class", scores.right[scores.secure], "goal 97 %")


def simulated(n_stars, **design):
    truths, curves = [], []
    for star in simulate_field(n_stars, SEED, FieldDesign(**design)):
        truths.append(star.truth)
        curves.append(prepare(star.curve))
    scores = Scores(curves, [truth.period_days for truth in truths], 0.002)
    return scores, np.array([truth.class_code for truth in truths])


def score_simulations(n_stars, span):
    print(f"Simulated stars, {'the full mission' if span == 'full' else '2010 only'}, within 0.2 %")
    scores, classes = simulated(
        n_stars, classes=(*STEADY, "DSCT", "LPV", "ROT"), span=span, min_signal_to_noise=10
    )
    show("the true period: eclipsing, RR Lyrae and Cepheid stars", scores.right[np.isin(classes, STEADY)])
    show("secure periods that are right, every periodic class", scores.right[scores.secure], "goal 97 %")
    covered = np.abs(scores.period - scores.listed) < scores.period_err
    show("right periods within their stated error", covered[scores.right], "goal 60 to 76 %")
    for code, name in (("CST", "constant stars"), ("IRR", "quasars, young stars and outbursts")):
        scores, _ = simulated(n_stars // 2, classes=(code,), span=span)
        show(f"{name}: a secure period", scores.secure, "goal at most 1 %")
        for level in (0.01, 0.1):
            show(f"  false-alarm probability below {level}", scores.false_alarm_probability < level)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=3000, help="simulated variables in each span")
    parser.add_argument(
        "--tuning-half", action="store_true", help="score the half of Catalina used in tuning"
    )
    options = parser.parse_args()
    score_wise()
    score_catalina(options.tuning_half)
    for span in ("full", "2010"):
        score_simulations(options.stars, span)


if __name__ == "__main__":
    main()
