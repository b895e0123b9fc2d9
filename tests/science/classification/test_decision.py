import math

import numpy as np
import pytest

from tests.science.toy_stars import AXES, toy_stars, typical
from wvsdb.errors import InputError
from wvsdb.science.classification import decide, explain
from wvsdb.science.classification.periods import ephemeris_for
from wvsdb.science.features import PAPER_FEATURES
from wvsdb.science.learning import train_model

PERIOD = {"period_days": 0.4, "period_err_days": 1e-6, "epoch_bjd": 1, "epoch_min_bjd": 2, "epoch_max_bjd": 3}


def test_typical_stars_get_their_class_and_subclass(toy_model):
    decisions = decide(toy_model, [typical(label) for label in ("EA", "EW", "RRAB", "RRC", "CST")])
    expected = [("EA", None), ("EW", None), ("RR", "RRAB"), ("RR", "RRC"), ("CST", None)]
    assert [(each.class_code, each.subclass) for each in decisions] == expected
    for decision in decisions:
        assert decision.flags == ()
        assert list(decision.probabilities) == list(decision.votes) == ["EA", "EW", "RR", "CST"]
        assert sum(decision.probabilities.values()) == pytest.approx(1)
        assert decision.probability == max(decision.probabilities.values())
    assert decide(toy_model, []) == []


def test_a_star_gets_the_same_answer_alone_and_in_a_batch(toy_model, toy_training):
    stars = toy_training[0][:600]
    assert repr(decide(toy_model, stars)[::20]) == repr([decide(toy_model, [s])[0] for s in stars[::20]])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"flags": ("too_few_points",), "verdict": "none"}, "too_few_points"),
        ({"system": "other V"}, "untrained_survey"),
        ({"system": "WISE W1"}, "untrained_survey"),
        ({"verdict": "none", "variability_sigma": 1.0}, "not_variable"),
        ({"verdict": "none"}, "not_variable"),
        ({"cycle_days": 0.131, "variability_sigma": 9.0, "fit_amplitude_mag": 0.05}, "not_variable"),
    ],
)
def test_where_the_model_does_not_apply_there_is_no_class_or_probability(toy_model, changes, reason):
    (decision,) = decide(toy_model, [typical("EA", **changes)])
    assert (decision.class_code, decision.flags, decision.probabilities) == ("unknown", (reason,), {})
    assert math.isnan(decision.probability)


def test_a_clear_variable_keeps_its_class_without_a_period(toy_model):
    (decision,) = decide(toy_model, [typical("EW", verdict="none", variability_sigma=20, **PERIOD)])
    assert decision.class_code == "EW"
    assert math.isnan(decision.period_days)


@pytest.mark.parametrize(
    ("flags", "code"), [((), "unknown"), (("sparse",), "EA"), (("sparse", "no_frame_scores"), "unknown")]
)
def test_dips_with_no_period_make_an_algol_only_in_a_sparse_curve_of_good_frames(toy_model, flags, code):
    (decision,) = decide(toy_model, [typical("EA", verdict="none", flags=flags, variability_sigma=20)])
    assert (decision.class_code, "unproven_eclipse" in decision.flags) == (code, code == "unknown")


def test_a_large_wave_at_two_orbits_is_the_stars_own(toy_model):
    (decision,) = decide(toy_model, [typical("EW", cycle_days=0.131, variability_sigma=2.0)])
    assert "not_variable" not in decision.flags


@pytest.mark.parametrize(
    ("changes", "flags"),
    [
        ({"detectable_amplitude_mag": 0.1, "variability_sigma": 3, "gap_step_mag": 0.1}, ()),
        ({"detectable_amplitude_mag": 0.9}, ("too_noisy",)),
        ({"variability_sigma": 11}, ("unexplained_variation",)),
        ({"gap_step_mag": 0.6}, ("unexplained_variation",)),
    ],
)
def test_a_star_is_constant_only_if_a_large_variation_is_ruled_out(toy_model, changes, flags):
    (decision,) = decide(toy_model, [typical("CST", **changes)])
    assert (decision.class_code, decision.flags) == ("unknown" if flags else "CST", flags)


def test_an_explanation_starts_from_the_mix_that_the_trees_saw():
    stars = toy_stars({"EW": 3150})[0]
    model = train_model(stars, ["EW"] * 3000 + ["RR"] * 150, feature_names=PAPER_FEATURES, n_trees=25)
    assert explain(model, typical("EW")).base["RR"] == pytest.approx(150 / (150 + 3000 * 20**-0.4), abs=0.002)


@pytest.mark.parametrize("changes", [{"cycle_days": 8.0}, {"fit_amplitude_mag": 4.0}])
def test_a_star_unlike_any_in_training_is_anomalous(toy_model, changes):
    (decision,) = decide(toy_model, [typical("EA", **changes)])
    assert (decision.class_code, decision.flags) == ("unknown", ("anomalous",))
    assert decision.votes["EA"] > 0.5
    ordinary = decide(toy_model, toy_stars({"EA": 500, "EW": 500}, seed=1)[0])
    assert np.mean([each.class_code == "unknown" for each in ordinary]) < 0.05


def test_thresholds_apply_to_their_own_class(toy_model):
    decisions = decide(toy_model, [typical("EA"), typical("EW")], thresholds={"ea": 1})
    assert [(d.class_code, d.flags) for d in decisions] == [("unknown", ("below_threshold",)), ("EW", ())]


def test_priors_follow_bayes_rule_with_the_training_mix_divided_out(toy_model):
    star = [typical("EA", **{AXES[0]: 1.5})]
    plain = decide(toy_model, star)[0]
    priors = {"EA": 1, "EW": 30, "RR": 2, "CST": 0}
    weights = {code: p * priors[code] / toy_model.priors[code] for code, p in plain.probabilities.items()}
    shifted = decide(toy_model, star, priors=priors)[0]
    assert shifted.probabilities == pytest.approx({c: w / sum(weights.values()) for c, w in weights.items()})
    assert shifted.votes == plain.votes
    unchanged = decide(toy_model, star, priors={"EA": toy_model.priors["EA"]})[0]
    assert unchanged.probabilities == pytest.approx(plain.probabilities)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": {"XX": 0.5}}, "the model's classes are EA, EW, RR, CST"),
        ({"thresholds": {"EA": 60}}, "from 0 to 1"),
        ({"priors": {"EA": math.nan}}, "must be a number"),
        ({"priors": {"EA": "high"}}, "must be a number"),
        ({"priors": {"EA": 0.7, "EW": 0.7}}, "more than 1"),
        ({"priors": dict.fromkeys(["EA", "EW", "RR", "CST"], 0)}, "all zero"),
        ({"training_rows": [10**6]}, "training_rows"),
    ],
)
def test_bad_options_are_named(toy_model, options, message):
    with pytest.raises(InputError, match=message):
        decide(toy_model, [typical("EA")], **options)


def test_out_of_bag_votes_dispute_a_wrong_label_also_after_new_photometry(toy_training):
    stars, labels = [typical("RRC"), *toy_training[0]], ["EA", *toy_training[1]]
    model = train_model(stars, labels, feature_names=PAPER_FEATURES, n_trees=100, thinning=0, simulated=True)
    remeasured = typical("RRC", phi21_rad=1e-9)
    stored, recounted, in_sample = decide(
        model, [stars[0], remeasured, remeasured], training_rows=[-1, 0, -1]
    )
    assert in_sample.votes["EA"] > 0.5
    assert (stored.class_code, stored.flags) == ("RR", ("simulated_model",))
    assert recounted.votes == stored.votes == pytest.approx(explain(model, stars[0]).votes)


def test_an_explanation_adds_up_and_leads_with_the_deciding_feature(toy_model):
    explanation = explain(toy_model, typical("EA"))
    assert (explanation.class_code, explanation.contributions[0].feature) == ("EA", AXES[0])
    for code, share in decide(toy_model, [typical("EA")])[0].votes.items():
        shifts = sum(contribution.shifts[code] for contribution in explanation.contributions)
        assert explanation.base[code] + shifts == pytest.approx(share, abs=1e-12)


def test_a_constant_shows_no_period(toy_model):
    (decision,) = decide(toy_model, [typical("CST", **PERIOD)])
    assert (decision.class_code, decision.period_verdict) == ("CST", "none")
    assert np.isnan([decision.period_days, decision.period_err_days, decision.epoch_bjd]).all()


@pytest.mark.parametrize(
    ("code", "n_minima", "period_days", "verdict", "rival_kind", "epoch"),
    [
        ("EW", 1, 0.8, "ambiguous", "half", 2),
        ("EA", 1, 0.8, "ambiguous", "half", 2),
        ("EW", 2, 0.4, "secure", None, 2),
        ("RR", 2, 0.2, "ambiguous", "double", 3),
        ("RR", 1, 0.4, "secure", None, 3),
        ("ROT", 2, 0.4, "secure", None, 1),
        ("unknown", 1, 0.4, "secure", None, 1),
    ],
)
def test_the_period_agrees_with_the_class(code, n_minima, period_days, verdict, rival_kind, epoch):
    found = ephemeris_for(code, typical("EA", minima_per_period=n_minima, **PERIOD))
    assert (found.period_days, found.period_verdict, found.rival_kind) == (period_days, verdict, rival_kind)
    assert (found.epoch_bjd, found.from_class) == (epoch, period_days != 0.4)
    assert found.period_err_days == pytest.approx(period_days / 0.4 * 1e-6)
    assert (found.rival_period_days == 0.4) == found.from_class


def test_doubling_keeps_an_alias_in_doubt():
    star = typical("EW", minima_per_period=1, rival_period_days=0.401, rival_kind="six-month alias", **PERIOD)
    found = ephemeris_for("EW", star)
    assert (found.rival_period_days, found.rival_kind) == (0.802, "six-month alias")
