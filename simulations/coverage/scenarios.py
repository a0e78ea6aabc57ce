"""The studies that are simulated. They span each factor without crossing them all."""

from dataclasses import dataclass
from typing import Literal

from simulations.coverage.populations import Population

IN_A_CELL = 5
"""A proportion is held to the full target if so many units are expected on each side of it."""


@dataclass(frozen=True)
class Scenario:
    """A population, and what is asked of each study of it.

    The rule flags risks above the prevalence, unless there is a `capacity`. A "subgroup" is a
    random half of the units, a "comparator" is the twin's call, and "curves" are whole reports,
    whose bands are checked. "sites" are alike and "unlike-sites" are not, "periods" go to
    `monitor`, and "shares" are differences as shares of their baselines.
    """

    name: str
    population: Population
    kind: Literal[
        "rows", "counts", "subgroup", "comparator", "curves", "findings",
        "engine", "sites", "unlike-sites", "periods", "shares",
    ] = "rows"  # fmt: skip
    capacity: str | None = None
    target: float | None = None
    interval: str = "auto"
    resamples: int = 2000


def _independent(units: int, prevalence: float, auroc: float) -> Scenario:
    return Scenario(
        f"n{units}-p{100 * prevalence:g}-a{100 * auroc:g}", Population(units, prevalence, auroc)
    )


_WEIGHTED = Population(1000, 0.1, 0.8, weights="lognormal")
_USERS = Population(3000, 0.2, 0.8, 300, "unequal")

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        _independent(100, 0.5, 0.6),
        _independent(100, 0.5, 0.97),
        _independent(500, 0.1, 0.6),
        _independent(500, 0.1, 0.8),
        _independent(500, 0.1, 0.97),
        _independent(1000, 0.5, 0.9),
        _independent(5000, 0.01, 0.7),
        _independent(5000, 0.01, 0.97),
        Scenario("hidden-cases", Population(500, 0.1, 0.97, hidden=0.05)),
        Scenario("ties", Population(500, 0.1, 0.8, graded=True)),
        Scenario("clusters-equal", Population(300, 0.5, 0.8, 30)),
        Scenario("clusters-unequal", Population(600, 0.3, 0.8, 30, "unequal")),
        Scenario("clusters-informative", Population(600, 0.3, 0.9, 30, "informative")),
        Scenario("clusters-frames", Population(1000, 0.5, 0.8, 100, "frames")),
        Scenario("weights-lognormal", _WEIGHTED),
        Scenario("weights-informative", Population(500, 0.1, 0.8, weights="informative")),
        Scenario("weights-negatives", Population(1000, 0.01, 0.9, weights="negatives")),
        Scenario("target", Population(200, 0.5, 0.8), target=0.05),
        Scenario("capacity", Population(500, 0.1, 0.8), capacity="10%"),
        Scenario("capacity-ties", Population(500, 0.1, 0.8, graded=True), capacity="20%"),
        Scenario("capacity-subgroup", Population(1000, 0.1, 0.8), "subgroup", capacity="20%"),
        Scenario("comparator", Population(500, 0.1, 0.8), "comparator"),
        Scenario("bootstrap", Population(120, 0.5, 0.9), interval="bootstrap", resamples=399),
        Scenario("counts", Population(100, 0.5, 0.8), "counts", target=0.05),
        Scenario("counts-rare", Population(5000, 0.01, 0.97), "counts"),
        Scenario("curves", Population(500, 0.1, 0.8), "curves"),
        Scenario("curves-clusters", Population(1000, 0.3, 0.9, 100, "unequal"), "curves"),
        Scenario("findings-small", Population(100, 0.5, 0.6), "findings", resamples=999),
        Scenario(
            "findings-ties", Population(500, 0.1, 0.8, graded=True), "findings", resamples=999
        ),
        Scenario("findings-weights", _WEIGHTED, "findings", resamples=999),
        Scenario("engine", Population(2000, 0.05, 0.8), "engine", resamples=999),
        Scenario("engine-clusters", _USERS, "engine", resamples=999),
        Scenario("sites", Population(3000, 0.1, 0.8), "sites", resamples=499),
        Scenario("sites-clusters", _USERS, "sites", resamples=499),
        Scenario("unlike-sites", Population(3000, 0.1, 0.8), "unlike-sites", resamples=499),
        Scenario("periods", Population(1500, 0.1, 0.8), "periods"),
        Scenario("periods-clusters", Population(1800, 0.3, 0.8, 60, "unequal"), "periods"),
        Scenario("shares", Population(500, 0.1, 0.8), "shares"),
        Scenario("shares-clusters", Population(600, 0.3, 0.8, 30, "unequal"), "shares"),
        Scenario("few-events", Population(100, 0.1, 0.8)),
        Scenario("few-events-rare", Population(1000, 0.01, 0.97)),
        Scenario("few-clusters", Population(400, 0.3, 0.8, 10, "unequal")),
    )
}
