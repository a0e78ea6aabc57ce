"""Words for how a procedure was resampled, shared by the pages that judge one."""

from collections.abc import Mapping
from typing import Any

from fourfold.core.records import Results
from fourfold.render.sections import level_of
from fourfold.render.wording import exact, joined, number

Settings = Mapping[str, Any]

APPARENT = {"sample": "apparent"}
_BOOTSTRAPS = {
    "oob": "the out-of-bag bootstrap",
    "632": "the .632 bootstrap",
    "632+": "the .632+ bootstrap",
    "optimism": "Harrell's optimism bootstrap",
}
_INTERVALS = {
    "corrected_t": "the t statistic corrected for overlapping training sets (Nadeau and Bengio "
    "2003)",
    "stratified_t": "a t statistic that adds back the variation in class shares that stratified "
    "folds hide",
    "repeated_t": "a t statistic from the variation within and between repeats",
    "out_of_bag_t": "the spread of the out-of-bag scores, corrected for their overlap",
    "5x2cv": "the 5x2cv variance (Dietterich 1998) around the mean of the ten halves",
    "nested_cv": "nested cross-validation (Bates, Hastie and Tibshirani 2024)",
    "jackknife": "a jackknife of the held-out rows, which takes the fitted models as fixed",
}


def scheme(settings: Settings) -> str:
    """The scheme, to follow "by"."""
    name, folds, repeats = settings["scheme"], settings["folds"], settings["repeats"]
    stratified = "stratified " * bool(settings["stratified"])
    again = f", repeated {repeats:,} times" * (repeats > 1)
    if name in _BOOTSTRAPS:
        return f"{_BOOTSTRAPS[name]}, with {settings['splits']:,} resamples"
    if name == "rolling":
        window = f"a sliding window of {_span(settings['window'])}" if settings["window"] else ""
        gap = f", with a gap of {_span(settings['gap'])}" if settings["gap"] else ""
        return f"{settings['splits']:,} rolling origins on {window or 'a growing window'}{gap}"
    return {
        "kfold": f"{stratified}{folds}-fold cross-validation{again}",
        "holdout": f"a {stratified}holdout of {settings['n_test']:,.0f} rows{again}",
        "5x2cv": f"{stratified}5x2 cross-validation",
        "loo": f"leave-one-{'cluster-' * bool(settings['clusters'])}out cross-validation",
    }.get(name, f"{settings['splits']:,} splits from {name}")


def _span(text: str) -> str:
    return f"{text} time point{'s' * (text != '1')}" if text.isdecimal() else text


def sample(results: Results) -> str:
    """The rows, their clusters and their outcome, in a phrase."""
    settings, positives = results.settings, results.find("positives")
    said = f"{settings['rows']:,} rows"
    said += f" in {settings['clusters']:,} clusters" if settings["clusters"] else ""
    if positives:
        event = f"{settings['outcome']} = {settings['positive']}"
        return f"{said} ({number(positives.value)} with {event})"
    return said + (f" of {len(settings['classes']):,} classes" if settings["classes"] else "")


def design(settings: Settings) -> str:
    """What else a reader must know of the splits, the weights and the rule."""
    kept, trained = settings["negatives_kept"], settings["trained_negatives_kept"]
    inside = "on scores held out within each training set"
    sentences = [
        "No cluster is on both sides of a split." if settings["clusters"] else "",
        f"Scores are weighted by {settings['weight']}, and fits are not."
        * bool(settings["weight"]),
        f"Negatives count 1/{exact(kept)} each in the scores." if kept else "",
        f"Each fit's odds are multiplied by {exact(trained)}." if trained else "",
        f"Risks are recalibrated ({settings['recalibrate']}) {inside}."
        * bool(settings["recalibrate"]),
        f"The threshold is chosen ({settings['choose']}) {inside}." * bool(settings["choose"]),
        ""
        if settings["threshold"] is None
        else f"Scores of {exact(settings['threshold'])} or more are called positive.",
        "Calls are each model's own predict, as no threshold was given." * settings["own_predict"],
    ]
    return " ".join(filter(None, sentences))


def intervals(results: Results) -> str:
    """A sentence on the methods behind the intervals that are in the report."""
    used = dict.fromkeys(row.method for row in results.estimates if row.method in _INTERVALS)
    methods = joined((_INTERVALS[str(method)] for method in used), "or")
    return f"The {level_of(results)} intervals use {methods}." if used else ""
