"""The heat map of slices."""

from dataclasses import replace

import pytest
from matplotlib.figure import Figure as Canvas
from render import made

import fourfold as ff
from fourfold.render.static import figures_of

LEVELS = [(site, size) for site in ("10", "9") for size in ("q1", "q2")]


def crossed(differences, findings=(), models=("old", "new")):
    """A report in which each metric differs from the first model's by these four amounts."""
    rows = [
        ff.Estimate(metric, model, models[0], {"site": site, "size": size}, value=value)
        for model in models[1:]
        for metric, values in differences.items()
        for (site, size), value in zip(LEVELS, values, strict=True)
    ]
    settings = {"kind": "evaluate", "models": list(models), "by": [["site", "size"]], "level": 0.95}
    return ff.Report(settings, rows, findings)


def heats(report):
    return [panel.marks[0] for panel in figures_of(report)["slices"].panels]


def test_a_star_marks_only_the_metric_that_was_shown_to_lose():
    where = {"site": "9", "size": "q2"}
    lost = ff.Finding(
        code="slice_worse", model="new", metric="auroc", group=where, message="", remedy=""
    )
    differences = {"auroc": [0.1, 0.1, 0.1, -0.2], "normalized_entropy": [-0.1, -0.1, -0.1, 0.001]}
    starred = [
        [text for row in heat.text for text in row if "*" in text]
        for heat in heats(crossed(differences, [lost]))
    ]
    assert starred == [["-0.200*"], []]


def test_both_axes_run_in_order_and_the_cells_hold_the_estimates():
    (heat,) = heats(crossed({"normalized_entropy": [0.1, 0.2, 0.3, 0.4]}))
    assert (heat.x, heat.y) == (["q1", "q2"], ["9", "10"])
    assert heat.z == [[0.3, 0.4], [0.1, 0.2]]


@pytest.mark.parametrize(("metric", "better"), [("auroc", 0.1), ("normalized_entropy", -0.1)])
def test_better_is_blue(metric, better):
    report = crossed({metric: [better, -better] * 2})
    (mesh,) = report.plot("slices", ax=Canvas().add_subplot()).collections
    (red, _, blue, _), (more_red, _, less_blue, _) = mesh.to_rgba(mesh.get_array()[0])
    assert blue > red
    assert more_red > less_blue


def test_challengers_that_are_not_drawn_are_named():
    report = crossed({"auroc": [0.1] * 4}, models=["old", "a", "b", "c"])
    assert "Not drawn: c minus old." in figures_of(report)["slices"].caption


def test_one_score_is_coloured_about_its_overall_value():
    report = made.evaluated(by="call,level")
    centers = [heat.center for heat in heats(replace(report, curves=()))]
    overall = [report.estimate(name).value for name in ("auroc", "normalized_entropy")]
    assert centers == [*overall, 1]
