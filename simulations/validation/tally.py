"""Runs counted, and held to the targets."""

from collections import Counter

import numpy as np
from scipy.special import stdtr

import fourfold as ff
from simulations.validation.scenarios import Scenario

LOWEST, HIGHEST, FLOOR, MOST_REJECTED = 0.925, 0.98, 0.9, 0.07


def naive_p_value(report: ff.Report, metric: str) -> float:
    """The ordinary paired t test over the same held-out sets."""
    if not report.curves or any(metric not in curve.columns for curve in report.curves):
        return np.nan
    a, b = (np.array(curve.columns[metric]) for curve in report.curves)
    with np.errstate(invalid="ignore"):
        t = (a - b).mean() / max((a - b).std(ddof=1), 1e-12) * np.sqrt(len(a))
    return float(2 * stdtr(len(a) - 1, -abs(t)))


def tally(scenario: Scenario, runs: int, true: dict[str, float]) -> dict[str, Counter[str]]:
    """For each metric, what became of both models' intervals and of the test between them."""
    counts = {metric: Counter[str]() for metric in true}
    group = {"size": scenario.size} if scenario.size else None
    for number in range(runs):
        report = scenario.run(number)
        warned = any(finding.code == "few_events" for finding in report.findings)
        for metric, count in counts.items():
            at = scenario.threshold if metric == "net_benefit" else None
            rows = (report.estimate(metric, name, at=at, group=group) for name in "ab")
            given = [row for row in rows if row.se > 0]
            count.update(
                runs=1,
                warned=warned,
                given=len(given),
                covered=sum(row.low <= true[metric] <= row.high for row in given),
            )
            if not scenario.size:
                difference = report.estimate(metric, "b", "a", at=at)
                count.update(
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
    rejected = "" if scenario.size else span("rejected", "runs")
    cells = span("covered", "given"), rejected, f"{naive:.0f}" * (naive > 0)
    return f"| {scenario.title} | {' | '.join(cells)} | {', '.join(missed)} |"
