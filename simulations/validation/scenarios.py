"""Each pairing of a scheme with a population."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import fourfold as ff
from simulations.validation.learners import (
    Balanced,
    Boosting,
    Calls,
    Centres,
    Discriminant,
    Forest,
    LeastSquares,
    Margin,
    Neighbours,
    Stump,
    Timid,
    TunedRidge,
)
from simulations.validation.populations import (
    BINARY,
    CALLS,
    ERRORS,
    LOSSES,
    OTHERS,
    USUAL,
    Population,
)
from simulations.validation.truths import FITS, MAX_FPR, truth

STREAM = 2  # The methods were chosen on other random numbers.

LINEAR = Population("discriminant", Discriminant)
RARE = Population("discriminant, 10% positive", Discriminant, rows=500, prevalence=0.1)
STRONG = Population("discriminant, AUROC 0.97", Discriminant, shift=1.35)
WEAK = Population("discriminant, AUROC 0.6", Discriminant, shift=0.2)
MANY = Population("discriminant, 2,000 rows, 10% positive", Discriminant, 2_000, 0.1)
LARGE = Population("discriminant, 5,000 rows, 1% positive", Discriminant, 5_000, 0.01)
FEW = Population("discriminant, 20 events", Discriminant, prevalence=0.1)
CLUSTERED = Population("discriminant, 100 clusters", Discriminant, rows=400, sizes=(4,))
UNEVEN = Population(
    "discriminant, 100 unequal clusters", Discriminant, 500, sizes=(1, 1, 1, 2, 3, 4, 5, 7, 10, 16)
)
BALANCED = Population("balanced, 10% positive", Balanced, rows=500, prevalence=0.1)
TIMID = Population("underconfident", Timid)
ROUGH = Population("5 neighbours", Neighbours)
JUMPY = Population("stump", Stump)
THREE = Population("three classes", Centres, rows=300)
LOPSIDED = Population(
    "three classes, two of 10%", Centres, 1_000, shares=(0.8, 0.1, 0.1), corners=True
)
NUMBER = Population("least squares", LeastSquares)
SHORT = Population("least squares, 100 rows", LeastSquares, rows=100)
SKEWED = Population("least squares, skewed errors", LeastSquares, skew=0.5)
WILD = Population("least squares, very skewed errors", LeastSquares, rows=1_000, skew=1)


@dataclass(frozen=True)
class Scenario:
    """`weighted` gives the rows lognormal weights, which leave the truth as it is.

    With a `size`, the scenario is the point of a learning curve at that many rows.
    """

    name: str
    population: Population
    options: dict[str, Any] = field(default_factory=dict)
    chosen: tuple[str, ...] = ()
    threshold: float | str = 0.5
    weighted: bool = False
    size: int = 0

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.chosen or self.population.metrics

    @property
    def title(self) -> str:
        return f"{self.name} | {self.population.name}"

    def truths(self, fits: int = FITS) -> dict[str, float]:
        trained = replace(self.population, rows=self.size or self.population.rows)
        recalibrated = "recalibrate" in self.options
        return truth(trained, self.metrics, self.threshold, recalibrated=recalibrated, fits=fits)

    def run(self, number: int) -> ff.Report:
        population, random = self.population, np.random.default_rng([STREAM, number])
        X, y = population.draw(population.rows, random)
        options = {"metrics": self.metrics, "seed": number, **self.options}
        if issubclass(population.learner, Calls):
            options["threshold"] = self.threshold
        if population.is_clustered:
            options["cluster"] = population.clusters(len(y))
        if self.weighted:
            options["weight"] = random.lognormal(sigma=0.5, size=len(y))
        if options.get("scheme") == "rolling":
            options["time"] = np.arange(len(y))
        models = {"a": population.learner(0), "b": population.learner(1)}
        if self.size:
            return ff.learning_curve(models, X, y, sizes=[self.size], **options)
        return ff.validate(models, X, y, **options)


def _bootstrap(scheme: str) -> dict[str, Any]:
    return {"scheme": scheme, "resamples": 40}


_IN_THE_TAIL = ("sensitivity", "specificity", "f1", "net_benefit")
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
    *(
        Scenario("5-fold, threshold 0.8", each, chosen=_IN_THE_TAIL, threshold=0.8)
        for each in (LINEAR, CLUSTERED)
    ),
    Scenario("5-fold, threshold 0.7", ROUGH, chosen=_IN_THE_TAIL, threshold=0.7),
    Scenario("5-fold, threshold 0.3", MANY, chosen=_IN_THE_TAIL, threshold=0.3),
    Scenario("5 x 5-fold, threshold 0.2", RARE, {"repeats": 5}, _IN_THE_TAIL, threshold=0.2),
    Scenario("oob, threshold 0.8", LINEAR, _bootstrap("oob"), _IN_THE_TAIL, threshold=0.8),
    Scenario("5-fold, other metrics", LINEAR, {"max_fpr": MAX_FPR}, OTHERS),
    Scenario("5-fold, other metrics", RARE, {"max_fpr": MAX_FPR}, OTHERS, threshold=0.2),
    *(Scenario("5-fold", each, chosen=ERRORS) for each in (SHORT, SKEWED, WILD)),
    Scenario("5 x 5-fold", WILD, {"repeats": 5}, ERRORS),
    Scenario("5-fold", UNEVEN),
    Scenario("5 x 5-fold", UNEVEN, {"repeats": 5}),
    Scenario("5-fold", BALANCED, chosen=(*LOSSES, *CALLS[:2])),
    Scenario("5 x 5-fold", BALANCED, {"repeats": 5}, ("brier", "log_loss")),
    Scenario("oob", BALANCED, _bootstrap("oob"), ("brier", "log_loss")),
    Scenario("5-fold", TIMID, chosen=("brier", "log_loss")),
    Scenario("5 x 5-fold", TIMID, {"repeats": 5}, ("brier", "log_loss")),
    Scenario("oob", TIMID, _bootstrap("oob"), ("brier", "log_loss")),
    Scenario("5-fold", Population("forest", Forest)),
    Scenario("5-fold", Population("boosting", Boosting)),
    Scenario("5-fold", Population("margin", Margin), chosen=("auroc", "accuracy", *CALLS[:2])),
    Scenario("5-fold", Population("tuned ridge", TunedRidge, shift=0.2), chosen=ERRORS),
    Scenario("5-fold, recalibrated", LINEAR, {"recalibrate": "platt"}, (*LOSSES, "log_loss")),
    *(Scenario("curve at 40 rows", each, size=40) for each in (LINEAR, ROUGH, NUMBER)),
    Scenario("curve at 160 rows", LINEAR, size=160),
    *(Scenario(name, WEAK, _bootstrap(name), LOSSES) for name in ("oob", "632+", "optimism")),
    Scenario("5-fold", LOPSIDED),
]
