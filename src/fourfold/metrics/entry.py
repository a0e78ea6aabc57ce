"""What the catalog knows about one metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from math import inf
from typing import Any, Literal

from fourfold.core.arrays import Floats

Question = Literal[
    "sample", "discrimination", "operating_point", "calibration", "utility", "margins"
]
Method = Literal["delong", "wilson", "sandwich", "bootstrap"]
Correction = Literal["bias", "skew", "left_skew", "either"]


@dataclass(frozen=True)
class Metric:
    """A formula, and how to read, bound and test it.

    Attributes
    ----------
    low, high
        Its range.
    better, ideal
        Its good direction, or else the value it should be near.
    method
        The interval that `auto` takes. None where bias would make any interval dishonest, and
        for counts, which are facts.
    correction
        What its replicates need before their percentiles cover. A table's need none, since
        unseen cases are added to them.
    fold
        For a function of the prevalence that turns back at one half, its value there.
    discounted
        Its lower limit allows for a heavy negative, not yet seen, at the top of the ranking.
    undefined
        When it has no value, to follow "Undefined: ".
    shared
        It is the same for every model, so its rows name none.
    moves
        It depends on the prevalence.
    """

    name: str
    label: str
    formula: Callable[..., Floats]
    question: Question
    low: float = -inf
    high: float = inf
    better: Literal["higher", "lower"] | None = None
    ideal: float | None = None
    method: Method | None = "bootstrap"
    undefined: str = "there are no cases"
    shared: bool = False
    moves: bool = True
    correction: Correction | None = None
    fold: float | None = None
    discounted: bool = False

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The formula's parameters, whose names say what it reads: `table`, `totals`, `bins`..."""
        return tuple(signature(self.formula).parameters)

    @property
    def needs_risks(self) -> bool:
        return self.question == "calibration" or "at" in self.needs

    @property
    def needs_rule(self) -> bool:
        return "at" not in self.needs and self.question in ("operating_point", "utility")

    def __call__(self, **given: Any) -> Floats:
        """Evaluate the formula on those of `given` that it needs."""
        return self.formula(*(given[name] for name in self.needs))
