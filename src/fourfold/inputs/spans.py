"""Lengths of time as people write them: 36h, 7d, 2w, 1mo."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from fourfold.core.checks import flag
from fourfold.core.errors import InputError

_SPELLINGS = {
    ("h", 1): "h hr hrs hour hours",
    ("d", 1): "d day days",
    ("w", 1): "w wk wks week weeks",
    ("mo", 1): "mo month months",
    ("mo", 3): "q quarter quarters",
    ("mo", 12): "y yr year years",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_DAYS = {"h": 1 / 24, "d": 1.0, "w": 7.0, "mo": 365.25 / 12}
_LONGEST_DAYS = 36_525
_FORM = re.compile(r"(\d{1,9})?\s*([a-z]+)")
_ATTEMPT = re.compile(r"-?\d*\.?\d+ ?[a-z]*")


@dataclass(frozen=True)
class Span:
    """A whole number of hours ("h"), days ("d"), weeks ("w") or calendar months ("mo")."""

    count: int
    unit: str

    @staticmethod
    def is_meant(given: object) -> bool:
        """Whether this is an attempt at a span, and so no file's name."""
        text = given.strip().lower() if isinstance(given, str) else ""
        return isinstance(given, timedelta | int) or bool(_ATTEMPT.fullmatch(text))

    @classmethod
    def parse(cls, given: object, *, option: str, at_least: int = 1) -> "Span":
        """Read text or a timedelta. A bare "m" could be minutes or months, so it is refused.

        Examples
        --------
        >>> Span.parse("2 weeks", option="every"), Span.parse("1q", option="every")
        (Span(count=2, unit='w'), Span(count=3, unit='mo'))
        """
        text = str(given).strip().lower()
        if isinstance(given, timedelta):
            hours = given / timedelta(hours=1)
            text = f"{hours:g}h" if hours % 24 else f"{given.days}d"
        if (parts := _FORM.fullmatch(text)) and parts[2] in _UNITS:
            unit, each = _UNITS[parts[2]]
            span = cls(int(parts[1] or 1) * each, unit)
            if span.count >= at_least and span.days <= _LONGEST_DAYS:
                return span
        raise InputError(
            f"{flag(option)} is {given!r}.",
            remedy="Give a whole number of hours, days, weeks or months: 6h, 7d, 2w or 1mo.",
        )

    @property
    def days(self) -> float:
        """Its length, with months at their average."""
        return self.count * _DAYS[self.unit]

    def after(self, moment: np.datetime64, *, times: int = 1) -> np.datetime64:
        """The moment so many spans later, or earlier."""
        start = pl.Series(np.array([moment], "datetime64[us]"))
        later: np.datetime64 = start.dt.offset_by(f"{times * self.count}{self.unit}").to_numpy()[0]
        return later

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"
