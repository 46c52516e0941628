"""Every statement of He & Xing: its verdict, a false variant, and its witness checked by hand."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sympy import Abs, Integral, Rational, exp, log, sqrt
from variants import also, bound, changing, putting, times

from icl_verify.errors import InputError
from icl_verify.simulate.papers.he_xing.gap import TrainedGap
from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity
from icl_verify.theory import AtLeast, AtMost, Equal, find, statements
from icl_verify.theory.papers.he_xing import symbols as s
from icl_verify.theory.papers.he_xing.symbols import d, eps, m, t
from icl_verify.theory.statement import Step
from icl_verify.verify import Referee
from icl_verify.verify.results.finding import Family, ProofStep, Witness

STATEMENTS = {each.label: each for each in statements("he-xing")}
STATEMENTS |= {
    each.corrected.label: each.corrected for each in STATEMENTS.values() if each.corrected
}
JUDGED = [label for label, each in STATEMENTS.items() if each.kind != "definition"]

# Worked out from the paper, apart from this code. Every other statement with a verdict is true.
FALSE_AS_PRINTED = {
    "observation phi-limit": "slip",
    "lemma 4.2": "slip",
    "lemma B.3": "slip",
    "proposition C.1": "local",
    "lemma D.1": "local",
    "assumption 4.3": "affects",
}
GAPS = {
    "proposition 4.3": "local",
    "proposition 4.2": "affects",
    "lemma 4.4": "unknown",
    "observation residual": "unknown",
}
UNSETTLED = {
    "lemma 4.4",
    "proposition 4.2",
    # At the quick preset, the narrow block and the authors' results disagree on these.
    "observation rotary-gap",
    "observation attack-encoding-gap",
}
CONDITIONAL = {
    *(f"theorem 4.{number}" for number in range(1, 5)),
    "lemma 4.3",
    "proposition 4.3",
    *(
        f"observation {name}"
        for name in ("clean-penalty", "adversarial-penalty", "sub-gaussian", "rotary", "residual")
    ),
}


def expected(label):
    verdict = (
        "fail" if label in FALSE_AS_PRINTED else "inconclusive" if label in UNSETTLED else "pass"
    )
    return verdict, label in CONDITIONAL


COARSE_SCALES = Integral(sqrt(log(s.N(eps))), (eps, s.class_diameter / 2, s.class_diameter))
SLIGHTLY_LESS = times(Rational(99, 100))

FALSE_VARIANTS = [
    ("proposition 3.1", putting({s.loss_complexity: s.loss_complexity / 2})),
    ("proposition 3.1", bound(2 * s.loss_complexity)),
    ("proposition 3.1", putting({m: m**2})),
    ("proposition 3.1", putting({s.c: sqrt(s.c)})),
    ("theorem 4.3", putting({d: 1})),
    ("proposition 4.3 (corrected)", putting({s.r: 1})),
    ("proposition 4.3 (corrected)", putting({d: 1})),
    ("lemma B.2", putting({d: 1})),
    ("proposition C.1 (corrected)", putting({sqrt(d): 1})),
    ("proposition C.1 (corrected)", putting({1 / t: t ** Rational(-3, 2)})),
    ("observation gram-shift (corrected)", putting({eps**2: eps ** Rational(5, 2)})),
    ("observation sub-gaussian", times(sqrt(s.r))),
    ("observation sub-gaussian", putting({s.D: 1})),
    ("assumption 4.1", also(Equal(s.task_size, 5))),
    ("assumption 4.1", also(Equal(s.input_kurtosis, Rational(9, 5)))),
    *((f"theorem 4.{number}", times(1 / sqrt(m))) for number in range(1, 5)),
    ("lemma 4.1", times(1 / sqrt(m))),
    ("lemma 4.1", putting({log(s.N(eps)): 1})),
    ("lemma 4.1", bound(COARSE_SCALES / sqrt(m))),
    ("lemma 4.2", times(2)),
    ("lemma 4.2 (corrected)", bound(log(3 * s.D_t / eps))),
    ("observation lipschitz", times(1 / sqrt(t))),
    ("observation residual", times(1 / t**2)),
    ("observation attack-size", times(3)),
    ("observation attack-size", also(AtLeast(s.gaps_by_attack[0.3], 3 * s.gaps_by_attack[0.2]))),
    ("observation gap-peak", times(10)),
    ("observation gap-peak", also(AtLeast(s.gap_between, s.gap_near))),
    ("lemma 4.3", times(1 / sqrt(t))),
    ("lemma 4.4", bound(1 / s.c_U)),
    ("observation subadditivity", SLIGHTLY_LESS),
    ("assumption 4.2", times(1 / sqrt(t))),
    ("proposition 4.1", bound((s.z - s.y) ** 2 + (s.L_x * eps) ** 2)),
    ("proposition 4.2", times(1 / 1000)),
    ("proposition 4.2 (corrected)", changing(where={s.L_h: 2 * (s.M + s.M_y)})),
    ("proposition 4.3", bound(sqrt(s.r / t))),
    ("proposition 4.3 (corrected)", bound(2 * sqrt(s.r / t))),
    ("observation phi-limit", bound(2)),
    ("observation phi-limit (corrected)", bound(1 / (1 - d / t))),
    ("observation phi-monotone", SLIGHTLY_LESS),
    ("assumption 4.3", times(1000)),
    ("assumption 4.3 (corrected)", times(s.weight_distance)),
    ("observation clean-penalty", times(sqrt(m))),  # too large is false too
    ("observation clean-penalty", times(1 / sqrt(d))),
    ("observation adversarial-penalty", putting({eps: 0})),
    ("observation gap-falls", changing(claim=AtLeast(s.gap_slope, 0))),
    ("observation encoding-gap", times(3)),
    ("observation rotary-gap", bound(s.gap_plain / 2)),
    ("observation attack-gap", times(3)),
    ("observation attack-encoding-gap", times(2)),
    ("lemma B.1", SLIGHTLY_LESS),
    ("lemma B.1", times(Rational(101, 100))),
    ("lemma B.2", bound(sqrt(t) - s.k)),
    ("lemma B.3", times(2)),
    ("lemma B.3 (corrected)", bound(s.V / (2 * eps) ** d)),
    ("lemma B.3 (corrected)", also(AtLeast(s.covering_number, s.V * (4 / eps) ** d))),
    ("lemma B.4", SLIGHTLY_LESS),
    ("remark B.1", bound(s.set_complexity)),
    ("lemma B.5", SLIGHTLY_LESS),
    ("assumption C.1", times(s.gram_deviation)),
    ("proposition C.1", times(1 / sqrt(t))),
    ("proposition C.1 (corrected)", putting({d: 1})),
    ("lemma C.1", bound(s.D_t / sqrt(log(1 / s.D_t)))),
    ("observation bias-term", SLIGHTLY_LESS),
    ("lemma C.2", changing(where={s.M_y: sqrt(log(1 / s.delta))})),
    ("observation gram-shift", bound(eps**2 / t + eps * sqrt(d) / t)),
    ("observation gram-shift", bound(eps * sqrt(d / t))),
    ("observation gram-shift (corrected)", bound(2 * eps * s.sigma_max / t)),
    ("assumption D.1", changing(probability=1 - 2 * exp(-(s.k**4)))),
    ("lemma D.1", times(2)),
    ("lemma D.1 (corrected)", putting({d: 1})),
    ("lemma D.1 (corrected)", times(1 / sqrt(t))),
    ("observation sub-gaussian", times(1 / sqrt(t))),
    ("observation rotary", bound(1 / sqrt(m))),
]

TRUE_VARIANTS = [
    ("observation phi-limit", bound(sqrt(t) / (sqrt(t) - sqrt(d))), "pass"),
    ("proposition C.1", bound(sqrt(d / t) + log(1 / s.delta) / sqrt(t)), "pass"),
    ("lemma D.1", changing(probability=1 - 2 * exp(-s.c_2 * (t - d))), "inconclusive"),
]


@pytest.mark.parametrize("label", JUDGED)
def test_verdict(referee, label):
    report = referee.judge(STATEMENTS[label])
    assert (report.verdict, report.conditional) == expected(label)
    assert report.severity == (FALSE_AS_PRINTED | GAPS).get(label)
    assert report.summary.defence or report.verdict == "pass"


def test_every_statement_with_a_verdict_has_a_false_variant():
    assert {label for label, _ in FALSE_VARIANTS} == set(JUDGED)


@pytest.mark.parametrize(
    ("label", "change"), FALSE_VARIANTS, ids=[each for each, _ in FALSE_VARIANTS]
)
def test_false_variant_fails(referee, label, change):
    assert referee.judge(change(STATEMENTS[label])).verdict == "fail"


@pytest.mark.parametrize(("label", "change", "verdict"), TRUE_VARIANTS)
def test_a_failure_goes_away_with_the_fault(referee, label, change, verdict):
    assert referee.judge(change(STATEMENTS[label])).verdict == verdict


@pytest.mark.parametrize("label", sorted(FALSE_AS_PRINTED))
def test_a_failure_has_a_counterexample_and_a_correction_that_passes(referee, label):
    report = referee.judge(label)
    assert report.basis == "counterexample"
    assert any(
        isinstance(each.evidence, Witness | Family) and each.role == "deciding"
        for each in report.findings
    )
    assert report.corrected.verdict == "pass"
    assert report.corrected.summary.notes


def test_a_small_model_cannot_pass_what_the_authors_results_contradict(referee):
    weaker = times(Rational(97, 100))(STATEMENTS["observation attack-encoding-gap"])
    report = referee.judge(weaker)
    assert (report.verdict, "released results" in report.headline) == ("inconclusive", True)
    # The mean over their seeds and lengths at eps = 0.2, from their own files.
    (caveat,) = referee.judge("observation attack-encoding-gap").caveats
    assert "by 0.07" in caveat.note


def counterexamples(referee, label):
    findings = referee.judge(label).findings
    return [each.evidence for each in findings if isinstance(each.evidence, Witness | Family)]


def member(family, parameter):
    return {name: eval(formula, {"s": parameter}) for name, formula in family.family.items()}


def test_phis_witness_by_hand(referee):
    (found,) = counterexamples(referee, "observation phi-limit")
    assert found.witness["t"] > found.witness["d"]
    assert found.lhs == pytest.approx(1 / (1 - math.sqrt(found.witness["d"] / found.witness["t"])))


def test_the_gram_family_by_hand(referee):
    (found,) = counterexamples(referee, "proposition C.1")
    needed = []
    for at in (member(found, 10**power) for power in (2, 10, 100)):
        assert (at["d"], at["t"]) == (1, 2)
        deviation = stats.chi2.isf(at["delta"], 2) / 2 - 1
        needed.append(deviation / (math.sqrt(1 / 2) + math.sqrt(math.log(1 / at["delta"]) / 2)))
    assert needed == pytest.approx([1.62, 5.37, 20.05], abs=0.01)


def test_the_singular_value_family_by_hand(referee):
    (found,) = counterexamples(referee, "lemma D.1")
    at = member(found, 30)
    assert at["t"] == at["d"] + 1
    matrices = np.random.default_rng(0).standard_normal((4000, at["t"], at["d"]))
    smallest = np.linalg.svd(matrices, compute_uv=False)[:, -1]
    failures = (smallest < math.sqrt(at["t"]) - math.sqrt(at["d"])).mean()
    assert failures == pytest.approx(1 - math.exp(-1 / 8), abs=0.02)


def test_the_box_by_hand(referee):
    ball, found = counterexamples(referee, "lemma B.3")
    assert ball.lhs == 1 > (3 * ball.witness["R"] / ball.witness["eps"]) ** ball.witness["d"]
    a, b, radius = (found.witness[name] for name in ("a", "b", "eps"))
    assert math.ceil(a / (2 * radius)) > 9 * a * b / (math.pi * radius**2)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_a_greedy_cover_lies_between_the_volume_bounds(dimension):
    points = np.random.default_rng(0).uniform(-1, 1, (20_000, dimension))
    points, count = points[np.linalg.norm(points, axis=1) <= 1], 0
    while len(points):
        points, count = points[np.linalg.norm(points - points[0], axis=1) > 0.25], count + 1
    assert 4**dimension <= count <= 9**dimension


def test_proof_gaps_reach_the_theorem_as_caveats(referee):
    report = referee.judge("theorem 4.4")
    assert {each.statement for each in report.caveats} == {
        "theorem 4.4",
        "assumption 4.3",
        "lemma 4.4",
        "proposition 4.2",
        "proposition 4.3",
        "proposition C.1",
        "lemma 4.2",
        "lemma B.3",
        "observation residual",
    }
    assert {each.statement: each.verdict for each in report.rests_on}["assumption 4.3"] == "fail"


def test_the_step_with_no_margin_fails_as_often_as_edelmans_law_says(referee):
    tail = next(each.evidence for each in referee.judge("proposition 4.3").findings if each.gap)
    assert tail.failures / tail.draws == pytest.approx(
        1 - math.exp(-2.5 * (6**0.5 - 5**0.5) ** 2), abs=0.015
    )


def steps_of(report):
    return {each.name: each for each in report.findings if isinstance(each.evidence, ProofStep)}


@pytest.mark.parametrize("number", "1234")
def test_each_chain_ends_in_the_printed_bound(referee, number):
    steps = steps_of(referee.judge(f"theorem 4.{number}"))
    algebra = [each for each in steps.values() if each.evidence.by is None]
    assert {(each.verdict, each.basis) for each in algebra} == {("pass", "proved")}
    assert steps["the printed bound"].marks == ("loose",)  # the logarithm is not needed
    for each in steps.values():
        assert (
            each in algebra or each.verdict == referee.judge(STATEMENTS[each.evidence.by]).verdict
        )


def test_a_chain_does_not_reach_a_stronger_bound(referee):
    report = referee.judge(times(1 / sqrt(t))(find("theorem 4.1")))
    assert steps_of(report)["the printed bound"].verdict == "fail"
    assert "proof gap" in report.marks


def test_a_false_step_is_a_caveat_and_leaves_the_verdict(referee):
    theorem = find("theorem 4.1")
    *steps, last = theorem.proof.steps
    false = replace(last, claim=AtMost(last.claim.lhs, last.claim.rhs / 2))
    report = referee.judge(replace(theorem, proof=replace(theorem.proof, steps=[*steps, false])))
    assert steps_of(report)[last.name].verdict == "fail"
    assert (report.verdict, "proof gap" in report.marks) == ("pass", True)


def test_a_step_must_apply_to_the_bound_so_far():
    proof = replace(find("theorem 4.1").proof, steps=[Step("stray", AtMost(Abs(s.y), 1))])
    with pytest.raises(ValueError, match="stray"):
        proof.bound_on(s.complexity)


def test_a_definition_has_no_verdict(referee):
    report = referee.judge("definition A.2")
    assert (report.verdict, report.basis, report.findings) == (None, None, ())


def test_a_statement_with_no_check_is_refused(referee):
    with pytest.raises(InputError, match="no check"):
        referee.judge(replace(find("theorem 4.4"), label="theorem 9.9"))


@pytest.mark.slow
def test_statements_share_their_experiments(monkeypatch):
    runs = Counter()
    for kind in (TrainedGap, LinearComplexity):

        def counted(self, lab, run=kind.run):
            runs[self] += 1
            return run(self, lab)

        monkeypatch.setattr(kind, "run", counted)
    small = {"seeds": 3, "contexts": 10, "steps": 2, "validation": 20, "width": 4}
    Referee(settings=small).judge_all("he-xing")
    assert set(runs.values()) == {1}
    assert sum(isinstance(each, TrainedGap) for each in runs) == 3 * 5  # encodings, lengths


@pytest.mark.slow
def test_every_verdict_holds_for_a_fresh_seed(fresh_referee):
    reports = {label: fresh_referee.judge(STATEMENTS[label]) for label in JUDGED}
    assert not [
        (report.provenance.seed, report.headline)
        for label, report in reports.items()
        if (report.verdict, report.conditional) != expected(label)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings"), [("standard", {}), ("paper", {"steps": 20, "trained_t": (6, 15, 30)})]
)
def test_the_larger_presets_agree(preset, settings):
    report = Referee(preset=preset, settings=settings).judge("theorem 4.4")
    print(f"\n{preset}: {report.provenance.seconds:.0f} s. {report.headline}")
    assert (report.verdict, report.conditional) == ("pass", True)


def test_a_headline_names_the_reading_that_was_proved(referee):
    headline = referee.judge("lemma B.3").corrected.headline
    assert headline == "Lemma B.3 (corrected) is proved on balls of radius at least ε."


def test_a_claim_between_the_known_bounds_is_undecided(referee):
    between = find("lemma 4.2").corrected.with_bound(s.D * log(s.D_t / eps))
    assert referee.judge(between).verdict == "inconclusive"
