"""Checks of option values. None passes the numeric ones, since it means "not given"."""

from collections.abc import Collection, Sequence
from math import inf, isfinite, nan
from numbers import Integral, Real
from typing import Any

from fourfold.core.errors import InputError, suggestion


def flag(name: str) -> str:
    """A keyword as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def as_list(given: Any) -> Sequence[Any]:
    """An option that may be left out, given once, or repeated."""
    return [] if given is None else given if isinstance(given, list | tuple) else [given]


def require_number(name: str, value: object, *, at_least: float = -inf) -> None:
    """A finite number."""
    if value is not None and not _number(value) >= at_least:
        bound = f" of {at_least:g} or more" if isfinite(at_least) else ""
        raise InputError(f"{flag(name)} is {value!r}.", remedy=f"Give a finite number{bound}.")


def require_positive(name: str, value: object) -> None:
    """A finite number above 0."""
    if value is not None and not _number(value) > 0:
        raise InputError(f"{flag(name)} is {value!r}.", remedy="Give a number above 0.")


def require_share(name: str, value: object, *, up_to_one: bool = False) -> None:
    """A number strictly between 0 and 1, or also 1."""
    if value is None or 0 < _number(value) < 1 or (up_to_one and _number(value) == 1):
        return
    top = "at most 1" if up_to_one else "below 1"
    raise InputError(
        f"{flag(name)} is {value!r}.",
        remedy=f"Give a share above 0 and {top}, such as 0.05 for 5%.",
    )


def require_whole(name: str, value: object, *, at_least: int) -> None:
    """An integer."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise InputError(
            f"{flag(name)} is {value!r}.", remedy=f"Give a whole number of {at_least:,} or more."
        )


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{flag(name)} is {value!r}.", remedy=suggestion(str(value), choices))


def _number(value: object) -> float:
    """NaN, which fails every comparison, for anything but a finite number."""
    numeric = isinstance(value, float | int | Real) and not isinstance(value, bool)
    return float(value) if numeric and isfinite(value) else nan  # type: ignore[arg-type]
