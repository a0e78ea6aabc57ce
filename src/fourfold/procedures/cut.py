"""How the rows that a two-class fit is trained on move its cut, alike in every fold.

Take the classes to be normal with unit variance, d apart, and the cut to lie z from the mean of a
class. If that class's mean is sampled too high by e, a fit's log odds at the cut fall by z e, and
those of the class's own rows rise by d e. For a cut beyond the mean the two effects add up.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from fourfold.core.arrays import Floats
from fourfold.procedures.problem import Problem
from fourfold.procedures.scoring import Forecast


@dataclass(frozen=True, eq=False)
class CutEffect:
    """How far each cluster moves a figure when it is `scored`, and when it is `trained` on.

    `least` is a variance that does not cancel between two models.
    """

    scored: Floats = field(default_factory=lambda: np.zeros(1))
    trained: Floats = field(default_factory=lambda: np.zeros(1))
    least: float = 0.0

    def __sub__(self, other: "CutEffect") -> "CutEffect":
        return CutEffect(
            self.scored - other.scored, self.trained - other.trained, self.least + other.least
        )

    @property
    def unseen_variance(self) -> float:
        return max(float(np.sum(self.trained * (self.trained + 2 * self.scored))), self.least)


@dataclass(frozen=True, eq=False)
class Cut:
    """`errors` is classes by clusters: what each cluster adds to the error of each class's mean."""

    apart: float
    depths: Floats
    errors: Floats
    imbalance: float

    @classmethod
    def of(cls, problem: Problem, pool: Forecast, *, auroc: float, imbalance: float) -> "Cut":
        """`imbalance` is 1/m - 1/n, for classes of m and n independent rows."""
        pool = pool.take(np.unique(pool.rows, return_index=True)[1])
        depths, errors = np.zeros(2), np.zeros((2, problem.groups))
        for code, size in enumerate(np.bincount(problem.outcome)):
            own = pool.take(np.flatnonzero(problem.outcome[pool.rows] == code))
            if count := len(own.rows):
                depths[code] = ndtri((np.sum(own.called == code) + 0.5) / (count + 1))
                places = ndtri((rankdata(own.score(1)) - 0.5) / count) / np.sqrt(count * size)
                errors[code] = np.bincount(problem.group[own.rows], places, problem.groups)
        apart = np.sqrt(2) * ndtri(np.clip(np.nan_to_num(auroc, nan=0.5), 0.5, 0.999))
        return cls(float(apart), depths, errors, imbalance)

    def effect(self, slopes: Floats) -> CutEffect:
        """`slopes` are the figure's, in the log odds of each class's rows.

        Midway between the classes, the log odds have a variance of d²/4 (1/m + 1/n). The held-out
        rows' own noise runs against it, so only the scarcer class's excess is sure to remain.
        """
        slope = float(slopes.sum())
        return CutEffect(
            self.apart * slopes @ self.errors,
            -slope * self.depths @ self.errors,
            (slope * self.apart / 2) ** 2 * self.imbalance,
        )
