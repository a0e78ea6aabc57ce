"""The flags that commands share. Each is the keyword of the same name in the Python call."""

from pathlib import Path
from typing import Annotated, Any

import typer

DATA, RULE, DESIGN = "Data", "Decision rule", "Study design"
METRICS, INTERVALS, GATES, OUTPUT = "Metrics", "Intervals", "Gates", "Output"
SWITCH = ""
"""The metavar of a flag that takes no value. Without one, Typer shows "<bool>"."""


def option(panel: str, metavar: str, text: str, *names: str) -> Any:
    """A flag, under a heading of the help."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


FORMATS = "CSV, Excel, Parquet, Arrow or JSON Lines; - for standard input."
File = Annotated[str, typer.Argument(metavar="FILE", help=FORMATS)]
Sheet = Annotated[str | None, option(DATA, "NAME", "The sheet of a workbook.")]
Engine = Annotated[
    str | None,
    option(DATA, "NAME", "Sum a folder or pattern of Parquet in polars, duckdb or spark."),
]
Outcome = Annotated[str, option(DATA, "COL", "What happened.")]
Positive = Annotated[
    str | None, option(DATA, "LABEL", "The positive outcome, unless it is 1, true or yes.")
]
Score = Annotated[
    list[str] | None, option(DATA, "COL", "A model's score. Repeat it to compare with the first.")
]
LowerIsPositive = Annotated[
    bool, option(DATA, SWITCH, "Low scores mean positive.", "--lower-is-positive")
]
Ranks = Annotated[bool, option(DATA, SWITCH, "Scores between 0 and 1 are not risks.", "--ranks")]
DropMissing = Annotated[
    bool, option(DATA, SWITCH, "Keep complete rows, instead of refusing gaps.", "--drop-missing")
]

Threshold = Annotated[
    list[float] | None, option(RULE, "T", "Flag scores at or above T. Once, or once per score.")
]
Capacity = Annotated[str | None, option(RULE, "K|K%", "Flag the top K units, or that share.")]
RuleFile = Annotated[
    str | None,
    option(RULE, "FILE", "A frozen rule: it supplies the scores, unit, maps and thresholds."),
]
Benefit = Annotated[float | None, option(RULE, "B", "The worth of a true positive.")]
Harm = Annotated[float | None, option(RULE, "H", "The cost of a false positive.")]
Comparator = Annotated[
    str | None, option(RULE, "COL", "The current workflow's yes/no call, to compare with.")
]

Cluster = Annotated[
    str | None, option(DESIGN, "COL", "What was sampled independently, such as the patient.")
]
Unit = Annotated[
    str | None, option(DESIGN, "COL", "What is acted on, when rows are merged by --aggregate.")
]
Aggregate = Annotated[
    str | None, option(DESIGN, "HOW", "Merge each unit's rows: max, mean, or topK as in top3.")
]
Weight = Annotated[str | None, option(DESIGN, "COL", "Sampling weights.")]
Prevalence = Annotated[
    float | None, option(DESIGN, "P", "Also report for a population with this prevalence.")
]
NegativesKept = Annotated[
    float | None, option(DESIGN, "R", "These rows kept only this share of the negatives.")
]
TrainedNegativesKept = Annotated[
    float | None, option(DESIGN, "R", "The model was trained on this share of the negatives.")
]
Time = Annotated[str | None, option(DESIGN, "COL", "When each row happened.")]
LabelWindow = Annotated[
    str | None, option(DESIGN, "SPAN", "How long an outcome takes to be final, such as 7d.")
]
AsOf = Annotated[
    str | None, option(DESIGN, "DATE", "When outcomes were read; by default the last row's time.")
]
By = Annotated[
    list[str] | None,
    option(DESIGN, "COL", "Subgroups. 'a,b' crosses two; 'a:q10' bins a number. Repeatable."),
]

Metrics = Annotated[
    list[str] | None, option(METRICS, "NAME", "Compute only this, and no curves. Repeatable.")
]
MaxFpr = Annotated[
    float | None, option(METRICS, "A", "Add partial AUROC, up to this false-positive rate.")
]
FBeta = Annotated[float | None, option(METRICS, "B", "Add F-beta.")]
Bins = Annotated[int, option(METRICS, "N", "Bins for ECE and Murphy's terms.")]
Binning = Annotated[str, option(METRICS, "HOW", "Bins of equal weight (quantile), or width.")]
RiskRange = Annotated[
    tuple[float, float] | None, option(METRICS, "LO HI", "Thresholds of the decision curve.")
]

Interval = Annotated[
    str, option(INTERVALS, "HOW", "auto (a closed form where one is good), bootstrap or none.")
]
Level = Annotated[float, option(INTERVALS, "L", "Confidence level.")]
Resamples = Annotated[int, option(INTERVALS, "N", "Bootstrap replicates.")]
Seed = Annotated[int, option(INTERVALS, "N", "Seed of the resampling.")]

Require = Annotated[
    list[str] | None,
    option(
        GATES,
        "TEXT",
        "Exit 1 unless the whole interval clears it: 'auroc>=0.8', 'auroc difference>=-0.01', "
        "'brier difference<=2%', 'auroc>=0.7 in every slice'. Repeatable.",
    ),
]
FailOn = Annotated[
    list[str] | None, option(GATES, "CODE", "Exit 1 on a finding of this kind. Repeatable.")
]

Json = Annotated[bool, option(OUTPUT, SWITCH, "Print the report as JSON.", "--json")]
Full = Annotated[bool, option(OUTPUT, SWITCH, "Print every metric, not the summary.", "--full")]
Files = Annotated[
    list[Path] | None,
    option(OUTPUT, "FILE", "Save as .html, .json, .csv or .md. Repeatable.", "--output", "-o"),
]
Figures = Annotated[Path | None, option(OUTPUT, "DIR", "Save each figure in this folder.")]
FigureFormat = Annotated[str, option(OUTPUT, "TYPE", "png, svg or pdf.")]
