"""Coverage of `validate`'s intervals, and false positives of its tests, on simulated data.

Two copies of one learner each see their own half of the features. The halves are alike, so the
true difference is 0. The truth to be covered is the learner's mean figure on new rows when it is
trained on as many rows as the study has.

Run as `python -m simulations.validation [RUNS] [WORD ...]`. Words pick scenarios by name.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax, stdtr
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import fourfold as ff

LOWEST, HIGHEST, FLOOR, MOST_REJECTED = 0.925, 0.98, 0.9, 0.07
STREAM = 2  # The methods were chosen on other random numbers.
HALF = 4
TRUTH_FITS, TRUTH_EVENTS = 400, 2_000


class Half(BaseEstimator):
    """A learner of one half of the features, in plain NumPy for speed."""

    def __init__(self, half: int = 0) -> None:
        self.half = half

    # scikit-learn's own versions of these two take longer than a fit.
    def get_params(self, deep: bool = True) -> dict[str, int]:
        return {"half": self.half}

    def __sklearn_clone__(self) -> "Half":
        return type(self)(self.half)

    def own(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.half * HALF : (self.half + 1) * HALF]


class Calls(ClassifierMixin, Half):
    classes_ = np.arange(2)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        risk = self.risk(self.own(X))
        return np.column_stack([1 - risk, risk])


class Discriminant(Calls):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "Discriminant":
        X = self.own(X)
        means = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])
        within = X - means[y]
        self.slope_ = np.linalg.solve(within.T @ within / len(y), means[1] - means[0])
        self.intercept_ = np.log(y.mean() / (1 - y.mean())) - self.slope_ @ means.mean(axis=0)
        return self

    def risk(self, X: np.ndarray) -> np.ndarray:
        return expit(X @ self.slope_ + self.intercept_)


class Neighbours(Calls):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "Neighbours":
        self.X_, self.y_ = self.own(X), y
        return self

    def risk(self, X: np.ndarray) -> np.ndarray:
        distance = np.square(self.X_).sum(axis=1) - 2 * X @ self.X_.T
        return self.y_[np.argpartition(distance, 5, axis=1)[:, :5]].mean(axis=1)


class Stump(Calls):
    """Splits at the median of the feature that does best, so a few rows can change the choice."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Stump":
        medians = np.median(self.own(X), axis=0)
        above = self.own(X) > medians
        self.feature_ = np.abs((y - y.mean()) @ above).argmax()
        self.cut_, side = medians[self.feature_], above[:, self.feature_]
        self.risks_ = np.array([y[~side].mean(), y[side].mean()])
        return self

    def risk(self, X: np.ndarray) -> np.ndarray:
        return self.risks_[(X[:, self.feature_] > self.cut_).astype(int)]


class Centres(ClassifierMixin, Half):
    """Three classes, each taken to be normal around its mean with unit variance."""

    classes_ = np.arange(3)

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Centres":
        self.means_ = np.array([self.own(X)[y == code].mean(axis=0) for code in self.classes_])
        self.intercept_ = np.log(np.bincount(y)) - np.square(self.means_).sum(axis=1) / 2
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.own(X) @ self.means_.T + self.intercept_, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


class LeastSquares(RegressorMixin, Half):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "LeastSquares":
        self.coef_ = np.linalg.lstsq(np.c_[np.ones(len(X)), self.own(X)], y)[0]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.coef_[0] + self.own(X) @ self.coef_[1:]


@dataclass(frozen=True)
class Population:
    """`size` rows share each cluster's outcome and half of its features' variance."""

    name: str
    learner: type[Half]
    rows: int = 200
    prevalence: float = 0.5
    shift: float = 0.5
    size: int = 1

    def draw(self, rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = random.normal(size=(rows // self.size, 2 * HALF)).repeat(self.size, axis=0)
        if self.size > 1:
            X = (X + random.normal(size=X.shape)) / np.sqrt(2)
        if self.learner is LeastSquares:
            return X, self.shift * X.sum(axis=1) + random.normal(size=rows)
        if self.learner is Centres:
            y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
        else:
            y = (random.random(rows // self.size) < self.prevalence).repeat(self.size).astype(int)
        return X + self.shift * y[:, None], y

    @property
    def metrics(self) -> tuple[str, ...]:
        return {LeastSquares: ("mse", "r2"), Centres: CLASSES}.get(self.learner, BINARY)


LOSSES = ("auroc", "brier", "accuracy")
BINARY = (*LOSSES, "average_precision")
CALLS = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy", "f1")
USUAL = (*BINARY, "log_loss", "calibration_slope", *CALLS, "net_benefit")
CLASSES = ("accuracy", "balanced_accuracy", "f1_macro", "kappa", "auroc_macro", "log_loss")


def figure(metric: str, y: np.ndarray, said: np.ndarray, threshold: float) -> float:
    """By scikit-learn and plain NumPy, not by fourfold. `said` is numbers or probabilities."""
    if said.ndim == 1:
        return {"mse": sk.mean_squared_error, "r2": sk.r2_score}[metric](y, said)
    risk = said[:, 1]
    called = said.argmax(axis=1) if said.shape[1] > 2 else (risk >= threshold).astype(int)
    recalls = np.bincount(y, called == y) / np.bincount(y)
    return {
        "auroc": lambda: sk.roc_auc_score(y, risk),
        "average_precision": lambda: sk.average_precision_score(y, risk),
        "brier": lambda: np.mean((risk - y) ** 2),
        "log_loss": lambda: -np.log(said[np.arange(len(y)), y]).mean(),
        "calibration_slope": lambda: (
            LogisticRegression(C=1e9).fit(logit(risk)[:, None], y).coef_.item()
        ),
        "accuracy": lambda: np.mean(called == y),
        "sensitivity": lambda: recalls[1],
        "specificity": lambda: recalls[0],
        "ppv": lambda: y[called == 1].mean(),
        "npv": lambda: 1 - y[called == 0].mean(),
        "balanced_accuracy": recalls.mean,
        "f1": lambda: 2 * (y @ called) / (y.sum() + called.sum()),
        "net_benefit": lambda: np.mean(called * (y - threshold)) / (1 - threshold),
        "f1_macro": lambda: sk.f1_score(y, called, average="macro"),
        "kappa": lambda: sk.cohen_kappa_score(y, called),
        "auroc_macro": lambda: sk.roc_auc_score(y, said, multi_class="ovr"),
    }[metric]()


def cut_for_sensitivity(learner: type[Half], X: np.ndarray, y: np.ndarray, goal: float) -> float:
    """The highest of the positives' cross-validated risks that reaches the goal."""
    fold, risk = np.argsort(np.argsort(y, kind="stable")) % 5, np.empty(len(y))
    for each in range(5):
        model = learner().fit(X[fold != each], y[fold != each])
        risk[fold == each] = model.predict_proba(X[fold == each])[:, 1]
    return np.sort(risk[y == 1])[-int(np.ceil(goal * y.sum() - 1e-9))]


@cache
def truth(
    population: Population, metrics: tuple[str, ...], threshold: float | str, fits: int = TRUTH_FITS
) -> dict[str, float]:
    random, found, learner = np.random.default_rng(0), [], population.learner
    for _ in range(fits):
        X, y = population.draw(population.rows, random)
        model, cut = learner().fit(X, y), threshold
        if isinstance(threshold, str):
            cut = cut_for_sensitivity(learner, X, y, float(threshold.removeprefix("sensitivity=")))
        X, y = population.draw(round(TRUTH_EVENTS / population.prevalence), random)
        said = model.predict(X) if learner is LeastSquares else model.predict_proba(X)
        found.append([figure(metric, y, said, cut) for metric in metrics])
    return dict(zip(metrics, np.mean(found, axis=0).tolist(), strict=True))


LINEAR = Population("discriminant", Discriminant)
RARE = Population("discriminant, 10% positive", Discriminant, rows=500, prevalence=0.1)
STRONG = Population("discriminant, AUROC 0.97", Discriminant, shift=1.35)
WEAK = Population("discriminant, AUROC 0.6", Discriminant, shift=0.2)
LARGE = Population("discriminant, 5,000 rows, 1% positive", Discriminant, 5_000, 0.01)
FEW = Population("discriminant, 20 events", Discriminant, prevalence=0.1)
CLUSTERED = Population("discriminant, 100 clusters", Discriminant, rows=400, size=4)
ROUGH = Population("5 neighbours", Neighbours)
JUMPY = Population("stump", Stump)
THREE = Population("three classes", Centres, rows=300)
NUMBER = Population("least squares", LeastSquares)


@dataclass(frozen=True)
class Scenario:
    """`weighted` gives the rows lognormal weights, which leave the truth as it is."""

    name: str
    population: Population
    options: dict[str, Any] = field(default_factory=dict)
    chosen: tuple[str, ...] = ()
    threshold: float | str = 0.5
    weighted: bool = False

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.chosen or self.population.metrics

    @property
    def title(self) -> str:
        return f"{self.name} | {self.population.name}"

    def run(self, number: int) -> ff.Report:
        population, random = self.population, np.random.default_rng([STREAM, number])
        X, y = population.draw(population.rows, random)
        options = {"metrics": self.metrics, "seed": number, **self.options}
        if issubclass(population.learner, Calls):
            options["threshold"] = self.threshold
        if population.size > 1:
            options["cluster"] = np.arange(len(y)) // population.size
        if self.weighted:
            options["weight"] = random.lognormal(sigma=0.5, size=len(y))
        if options.get("scheme") == "rolling":
            options["time"] = np.arange(len(y))
        return ff.validate(
            {"a": population.learner(0), "b": population.learner(1)}, X, y, **options
        )


def _bootstrap(scheme: str) -> dict[str, Any]:
    return {"scheme": scheme, "resamples": 40}


_NESTED = {"interval": "nested", "repeats": 10}
SCENARIOS = [
    Scenario("5-fold", LINEAR, chosen=USUAL),
    *(
        Scenario("5-fold", each)
        for each in (RARE, STRONG, WEAK, CLUSTERED, ROUGH, JUMPY, THREE, NUMBER, FEW)
    ),
    Scenario("5-fold", LARGE, chosen=(*BINARY, "specificity"), threshold=0.01),
    Scenario("5-fold, weights", LINEAR, weighted=True),
    Scenario("5-fold, threshold 0.1", RARE, chosen=("accuracy", *CALLS), threshold=0.1),
    Scenario("5-fold, sensitivity=0.8", LINEAR, chosen=CALLS[:2], threshold="sensitivity=0.8"),
    *(
        Scenario("5 x 5-fold", each, {"repeats": 5})
        for each in (LINEAR, RARE, ROUGH, JUMPY, NUMBER)
    ),
    Scenario("5 x 5-fold, threshold 0.1", RARE, {"repeats": 5}, CALLS, threshold=0.1),
    *(Scenario("5x2cv", each, {"scheme": "5x2cv"}) for each in (LINEAR, ROUGH)),
    Scenario("holdout", LINEAR, {"scheme": "holdout"}),
    Scenario("10 x holdout", ROUGH, {"scheme": "holdout", "repeats": 10}, LOSSES),
    Scenario("rolling", LINEAR, {"scheme": "rolling"}),
    Scenario("nested, 10 x 5-fold", NUMBER, _NESTED, ("mse",)),
    Scenario("nested, 10 x 5-fold", ROUGH, _NESTED, ("brier",)),
    Scenario("oob", LINEAR, _bootstrap("oob")),
    Scenario("632", NUMBER, _bootstrap("632")),
    *(Scenario("632+", each, _bootstrap("632+"), LOSSES) for each in (LINEAR, ROUGH)),
    Scenario("optimism", LINEAR, _bootstrap("optimism")),
    *(
        Scenario("loo", replace(each, rows=100), {"scheme": "loo"}, LOSSES)
        for each in (LINEAR, ROUGH)
    ),
]


def naive_p_value(report: ff.Report, metric: str) -> float:
    """The ordinary paired t test over the same held-out sets."""
    if not report.curves or metric not in report.curves[0].columns:
        return np.nan
    a, b = (np.array(curve.columns[metric]) for curve in report.curves)
    t = (a - b).mean() / max((a - b).std(ddof=1), 1e-12) * np.sqrt(len(a))
    return float(2 * stdtr(len(a) - 1, -abs(t)))


def tally(scenario: Scenario, runs: int, true: dict[str, float]) -> dict[str, Counter[str]]:
    """For each metric, what became of both models' intervals and of the test between them."""
    counts = {metric: Counter[str]() for metric in true}
    for number in range(runs):
        report = scenario.run(number)
        warned = any(finding.code == "few_events" for finding in report.findings)
        for metric, count in counts.items():
            at = scenario.threshold if metric == "net_benefit" else None
            given = [row for name in "ab" if (row := report.estimate(metric, name, at=at)).se > 0]
            difference = report.estimate(metric, "b", "a", at=at)
            count.update(
                runs=1,
                warned=warned,
                given=len(given),
                covered=sum(row.low <= true[metric] <= row.high for row in given),
                rejected=int(difference.low > 0 or difference.high < 0),
                naive=int(naive_p_value(report, metric) < 0.05),
            )
    return counts


def faults(scenario: Scenario, count: Counter[str]) -> list[str]:
    """How one metric misses its targets. With few events, a warning is all that is owed."""
    coverage, rejected = count["covered"] / count["given"], count["rejected"] / count["runs"]
    if scenario.population.rows * scenario.population.prevalence < 50:
        unwarned = coverage < FLOOR and count["warned"] < count["runs"]
        return [f"covers {coverage:.1%} with no finding"] * unwarned
    return [
        *[f"covers {coverage:.1%}"] * (not LOWEST <= coverage <= HIGHEST),
        *[f"rejects {rejected:.1%}"] * (rejected > MOST_REJECTED),
    ]


def line(scenario: Scenario, counts: dict[str, Counter[str]]) -> str:
    """One row of the table, with each rate's range over the metrics."""

    def span(part: str, whole: str) -> str:
        shares = [100 * count[part] / count[whole] for count in counts.values()]
        return " to ".join(dict.fromkeys(f"{end(shares):.1f}" for end in (min, max)))

    naive = max(100 * count["naive"] / count["runs"] for count in counts.values())
    missed = (
        f"`{metric}` {fault}"
        for metric, count in counts.items()
        for fault in faults(scenario, count)
    )
    cells = span("covered", "given"), span("rejected", "runs"), f"{naive:.0f}" * (naive > 0)
    return f"| {scenario.title} | {' | '.join(cells)} | {', '.join(missed)} |"


def main(runs: str = "1000", *words: str) -> None:
    print("| Scheme | Learner | Covered, % | False positives, % | Naive t, % | Misses |")
    print("|---|---|--:|--:|--:|---|")
    for scenario in SCENARIOS:
        if not words or any(word in scenario.title for word in words):
            true = truth(scenario.population, scenario.metrics, scenario.threshold)
            print(line(scenario, tally(scenario, int(runs), true)), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
