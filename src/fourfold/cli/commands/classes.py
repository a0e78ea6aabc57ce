"""`fourfold classes`."""

from typing import Annotated

import typer

import fourfold
from fourfold.cli import flags
from fourfold.cli.output import Output

ORDER = 30

_LABELS = "Several labels a row"

File = Annotated[str | None, typer.Argument(metavar="[FILE]", help=flags.FORMATS)]
Outcome = Annotated[
    list[str] | None,
    flags.option(
        flags.DATA,
        "COL",
        "The class that occurred. For a yes/no column per label, LABEL=COL for each, or 'y_*'.",
    ),
]
Predicted = Annotated[
    list[str] | None,
    flags.option(
        flags.DATA,
        "COL",
        "The class that was called; by default the most probable. Repeat it to compare models.",
    ),
]
Probability = Annotated[
    list[str] | None,
    flags.option(
        flags.DATA,
        "CLASS=COL",
        "A class's probability, once for each class. Or a pattern, 'p_*', once for each model.",
    ),
]
Order = Annotated[
    str | None, flags.option(flags.DATA, "A,B,C", "The classes in order. Adds ordinal kappas.")
]
Counts = Annotated[
    str | None, flags.option(flags.DATA, "FILE", "In place of rows: class, tp, fp and fn.")
]
Separator = Annotated[
    str | None, flags.option(_LABELS, "SIGN", "What parts the labels in a cell, such as ';'.")
]
Threshold = Annotated[
    float | None, flags.option(_LABELS, "T", "Call each label whose probability is at least T.")
]
TopK = Annotated[
    int | None,
    flags.option(flags.METRICS, "K", "Add how often the outcome is among the K most probable."),
]
Cost = Annotated[
    str | None,
    flags.option(
        flags.METRICS, "FILE", "Add expected cost: a column 'outcome', and one for each call."
    ),
]


def command(
    data: File = None,
    outcome: Outcome = None,
    predicted: Predicted = None,
    probability: Probability = None,
    order: Order = None,
    counts: Counts = None,
    drop_missing: flags.DropMissing = False,
    sheet: flags.Sheet = None,
    separator: Separator = None,
    threshold: Threshold = None,
    cluster: flags.Cluster = None,
    weight: flags.Weight = None,
    by: flags.By = None,
    metrics: flags.Metrics = None,
    f_beta: flags.FBeta = None,
    top_k: TopK = None,
    cost: Cost = None,
    bins: flags.Bins = 10,
    binning: flags.Binning = "quantile",
    interval: flags.Interval = "auto",
    level: flags.Level = 0.95,
    resamples: flags.Resamples = 2000,
    seed: flags.Seed = 0,
    require: flags.Require = None,
    fail_on: flags.FailOn = None,
    json: flags.Json = False,
    full: flags.Full = False,
    output: flags.Files = None,
    figures: flags.Figures = None,
    figure_format: flags.FigureFormat = "png",
) -> None:
    """Judge predictions of several classes, or of several labels a row."""
    where, keywords = Output.split(locals(), data, counts, cost)
    where.deliver(fourfold.evaluate_classes(**keywords))
