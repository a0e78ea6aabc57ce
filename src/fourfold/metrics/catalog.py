"""Every binary metric, once. The command line, the scorers and the tests all read this."""

from collections.abc import Callable
from typing import Any

from fourfold.core.arrays import Floats
from fourfold.core.errors import InputError, suggestion
from fourfold.metrics import calibration as cal
from fourfold.metrics import calibration_fits as fit
from fourfold.metrics import discrimination as rank
from fourfold.metrics import margins, utility
from fourfold.metrics import operating_point as point
from fourfold.metrics.derived import split_derived
from fourfold.metrics.entry import Metric, Question
from fourfold.metrics.names import OTHER_LABELS, SYNONYMS

Facts = dict[str, Any]

_HIGHER: Facts = {"low": 0, "high": 1, "better": "higher"}
_LOWER: Facts = {"low": 0, "high": 1, "better": "lower"}
_SIGNED: Facts = {"low": -1, "high": 1, "better": "higher"}
_LOSS: Facts = {"low": 0, "better": "lower"}
_GAIN: Facts = {"low": 0, "better": "higher"}
_COUNT: Facts = {"low": 0, "method": None}
_WILSON: Facts = {"method": "wilson"}
_BIASED: Facts = {"method": None}
_FIXED: Facts = {"moves": False}
_SKEWED: Facts = {"correction": "skew"}
# The skew of a fit comes from its curvature, which is no acceleration. A skill score has both.
_CURVED: Facts = {"correction": "bias"}
_SKILL: Facts = {"correction": "either"}
_DISCOUNTED: Facts = {"discounted": True}


def _unless(reason: str) -> Facts:
    return {"undefined": reason}


_BOTH = _unless("it needs both outcomes")
_POSITIVES = _unless("there are no positives")
_NEGATIVES = _unless("there are no negatives")
_FLAGGED = _unless("nothing is flagged")
_CLEARED = _unless("everything is flagged")
_NO_F = _unless("nothing is positive or flagged")
_WRONG = "a risk of exactly 0 or 1 was wrong"
_LINE = _unless(f"the score is constant or separates the outcomes, or {_WRONG}")
_SHIFT = _unless(f"it needs both outcomes among risks inside (0, 1), or {_WRONG}")
_FIT = _CURVED | {"method": "sandwich", "ideal": 0}
# A lucky case at the top skews replicates to the right, just when the estimate is too high.
_PRECISION = _HIGHER | _POSITIVES | _DISCOUNTED | {"correction": "left_skew"}
_DELONG = _BOTH | _FIXED | _SKEWED | {"method": "delong"}

_Entry = tuple[Callable[..., Floats], str, Facts]


def _section(question: Question, *entries: _Entry) -> dict[str, Metric]:
    section = {}
    for formula, label, facts in entries:
        named: Facts = {"name": formula.__name__, **facts}
        section[named["name"]] = Metric(label=label, formula=formula, question=question, **named)
    return section


_UNITS = _COUNT | _FIXED | {"shared": True}

CATALOG: dict[str, Metric] = {
    **_section(
        "sample",
        (lambda units: units, "Units", _UNITS | {"name": "n"}),
        (lambda positive_units: positive_units, "Positives", _UNITS | {"name": "positives"}),
        (point.prevalence, "Prevalence", _WILSON | {"low": 0, "high": 1, "shared": True}),
    ),
    **_section(
        "discrimination",
        (rank.auroc, "AUROC", _HIGHER | _DELONG),
        (rank.gini, "Gini", _SIGNED | _DELONG),
        (rank.average_precision, "Average precision", _PRECISION),
        (rank.pr_auc, "Precision-recall area", _PRECISION),
        (rank.partial_auroc, "Partial AUROC", _HIGHER | _BOTH | _FIXED | _SKEWED),
        (
            rank.partial_auroc_standardized,
            "Partial AUROC, standardised",
            _HIGHER | _BOTH | _FIXED | _SKEWED,
        ),
        (rank.ks, "Kolmogorov-Smirnov", _HIGHER | _BOTH | _FIXED | _BIASED),
    ),
    **_section(
        "operating_point",
        (lambda threshold: threshold, "Threshold", _FIXED | {"name": "threshold", "method": None}),
        (lambda table: table.tp, "True positives", _COUNT | {"name": "tp"}),
        (lambda table: table.fp, "False positives", _COUNT | {"name": "fp"}),
        (lambda table: table.fn, "False negatives", _COUNT | {"name": "fn"}),
        (lambda table: table.tn, "True negatives", _COUNT | {"name": "tn"}),
        (point.sensitivity, "Sensitivity (recall)", _HIGHER | _WILSON | _POSITIVES | _FIXED),
        (point.specificity, "Specificity", _HIGHER | _WILSON | _NEGATIVES | _FIXED),
        (point.ppv, "PPV (precision)", _HIGHER | _WILSON | _FLAGGED),
        (point.npv, "NPV", _HIGHER | _WILSON | _CLEARED),
        (point.fpr, "FPR (type I error)", _LOWER | _WILSON | _NEGATIVES | _FIXED),
        (point.fnr, "FNR (type II error)", _LOWER | _WILSON | _POSITIVES | _FIXED),
        (point.fdr, "False discovery rate", _LOWER | _WILSON | _FLAGGED),
        (point.false_omission_rate, "False omission rate", _LOWER | _WILSON | _CLEARED),
        (point.accuracy, "Accuracy", _HIGHER | _WILSON),
        (point.no_information_rate, "No-information rate", {"low": 0.5, "high": 1, "fold": 0.5}),
        (point.balanced_accuracy, "Balanced accuracy", _HIGHER | _BOTH | _FIXED),
        (point.f1, "F1", _HIGHER | _NO_F),
        (point.f_beta, "F-beta", _HIGHER | _NO_F),
        (point.kappa, "Cohen's kappa", _SIGNED | _unless("all calls and outcomes are one class")),
        (point.mcc, "MCC", _SIGNED | _unless("a row or column of the table is empty")),
        (point.youden_j, "Youden's J", _SIGNED | _BOTH | _FIXED),
        (
            point.lr_positive,
            "Likelihood ratio of a flag",
            _GAIN | _FIXED | _unless("there are no false positives, or no positives"),
        ),
        (
            point.lr_negative,
            "Likelihood ratio of no flag",
            _LOSS | _FIXED | _unless("there are no true negatives, or no positives"),
        ),
        (
            point.diagnostic_odds_ratio,
            "Diagnostic odds ratio",
            _GAIN | _FIXED | _unless("there are no false positives, or no false negatives"),
        ),
        (point.flag_rate, "Flag rate", _WILSON | {"low": 0, "high": 1}),
        (point.lift, "Lift", _GAIN | _unless("nothing is flagged, or nothing is positive")),
        (
            point.reviews_per_case,
            "Reviews per case found",
            _LOSS | {"low": 1} | _unless("no positive is found"),
        ),
    ),
    **_section(
        "calibration",
        (cal.brier, "Brier score", _LOWER | _SKEWED),
        (
            cal.brier_skill,
            "Brier skill",
            _BOTH | _SKILL | _DISCOUNTED | {"high": 1, "better": "higher"},
        ),
        (cal.log_loss, "Log loss", _LOSS | _SKEWED | _unless(_WRONG)),
        (
            cal.normalized_entropy,
            "Normalized entropy",
            _LOSS | _SKILL | _unless(f"it needs both outcomes, or {_WRONG}"),
        ),
        (
            cal.observed_expected,
            "Observed/expected",
            _SKEWED | {"low": 0, "ideal": 1} | _unless("every risk is 0"),
        ),
        (fit.calibration_slope, "Calibration slope", _FIT | _LINE | {"ideal": 1}),
        (fit.calibration_joint_intercept, "Intercept, fitted with the slope", _FIT | _LINE),
        (fit.calibration_in_the_large, "Calibration in the large", _FIT | _SHIFT),
        (fit.ici, "Integrated calibration index", _LOWER | _LINE | _BIASED),
        (cal.ece, "Expected calibration error", _LOWER | _BIASED),
        (cal.murphy_reliability, "Murphy reliability", _LOWER | _BIASED),
        (cal.murphy_resolution, "Murphy resolution", _HIGHER | _BIASED | {"high": 0.25}),
        (cal.murphy_uncertainty, "Murphy uncertainty", {"low": 0, "high": 0.25, "fold": 0.25}),
        (cal.murphy_remainder, "Murphy remainder", _BIASED),
        (cal.corp_miscalibration, "CORP miscalibration", _LOWER | _BIASED),
        (cal.corp_discrimination, "CORP discrimination", _HIGHER | _BIASED | {"high": 0.25}),
    ),
    **_section(
        "utility",
        (utility.net_benefit, "Net benefit", {"high": 1, "better": "higher"}),
        (utility.net_benefit_all, "Net benefit of acting on all", {"high": 1, "shared": True}),
        (
            utility.standardized_net_benefit,
            "Standardised net benefit",
            _POSITIVES | {"high": 1, "better": "higher"},
        ),
        (utility.interventions_avoided, "Interventions avoided", {"high": 1, "better": "higher"}),
        (utility.probability_of_benefit, "Probability of benefit", _HIGHER | {"method": None}),
        (utility.expected_utility, "Expected utility", {"better": "higher"}),
    ),
    **_section(
        "margins",
        (margins.hinge_loss, "Hinge loss", _LOSS | {"method": None}),
        (margins.logistic_loss, "Logistic loss", _LOSS | {"method": None}),
        (margins.squared_loss, "Squared loss", _LOSS | {"method": None}),
        (margins.zero_one_loss, "Zero-one loss", _LOWER | {"method": None}),
    ),
}


def lookup(name: str) -> Metric:
    """The metric with this name. Another name for it is answered with ours.

    Examples
    --------
    >>> lookup("recall")
    Traceback (most recent call last):
    fourfold.core.errors.InputError: There is no metric 'recall'. Use 'sensitivity'.
    """
    if name in CATALOG:
        return CATALOG[name]
    ours = SYNONYMS.get(str(name).casefold().replace("-", "_").replace(" ", "_"))
    raise InputError(
        f"There is no metric {name!r}.",
        remedy=f"Use {ours}." if ours else suggestion(str(name), CATALOG),
    )


def label_of(name: str) -> str:
    """What people read in place of a metric's name, for any command's metrics."""
    if name in CATALOG:
        return CATALOG[name].label
    base, derivation = split_derived(name)
    if base in CATALOG:
        return f"{CATALOG[base].label}, {derivation}"
    return OTHER_LABELS.get(name) or name.replace("_", " ").capitalize()
