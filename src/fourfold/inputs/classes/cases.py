"""From a table to checked, weighted predictions of several classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.core.arrays import Floats, Indices
from fourfold.core.checks import require_share, require_whole
from fourfold.core.errors import InputError
from fourfold.core.records import Finding
from fourfold.core.saving import expanded
from fourfold.inputs.classes.columns import ClassColumns
from fourfold.inputs.classes.naming import Classes, name_classes
from fourfold.inputs.classes.tables import read_costs
from fourfold.inputs.classes.values import Values, read_labels, read_probabilities
from fourfold.inputs.design import canonical_order, complete_rows, mean_one, read_weights
from fourfold.inputs.groups import Grouping, Slice, factors_of, slices_of
from fourfold.metrics.classes_rows import Predictions, most_probable

Part = tuple[str, str | None]
"""What a source holds, and for which model."""

_OUTCOME: Part = ("outcome", None)


@dataclass(frozen=True, kw_only=True)
class ClassDesign:
    """What the user says of the columns: the options of `evaluate_classes` of the same names."""

    order: Sequence[str] | None = None
    separator: str | None = None
    threshold: float | None = None
    top_k: int | None = None
    cost: Any = None
    drop_missing: bool = False

    def __post_init__(self) -> None:
        require_share("threshold", self.threshold, up_to_one=True)
        if self.top_k is not None:
            require_whole("top_k", self.top_k, at_least=1)
        if self.separator is not None and not (isinstance(self.separator, str) and self.separator):
            raise InputError(
                f"--separator is {self.separator!r}.", remedy="Give what parts the labels, as ';'."
            )


@dataclass(frozen=True, kw_only=True)
class ClassCases:
    """Each model's predictions of the same rows, in an order that depends on their values alone.

    `slices` holds the subgroups of each slicing. `settings` and `findings` are what a report
    should record and say of the input.
    """

    classes: tuple[str, ...]
    models: Mapping[str | None, Predictions]
    slices: Sequence[Sequence[Slice]] = ()
    settings: Mapping[str, Any]
    findings: tuple[Finding, ...] = ()
    inputs: tuple[Path, ...] = ()

    @property
    def first(self) -> Predictions:
        """The model that the others are compared with."""
        return next(iter(self.models.values()))

    def take(self, rows: Indices) -> "ClassCases":
        """Some of the rows, with every class still counted."""
        models = {name: model.take(rows) for name, model in self.models.items()}
        return replace(self, models=models, slices=())


def read_class_cases(columns: ClassColumns, design: ClassDesign) -> ClassCases:
    """Check the columns that play a part, and match their classes."""
    table, named = columns.table, columns.roles.named
    sources = _read_sources(columns, design)
    groupings = {one.column: Grouping.read(table, one) for one in factors_of(columns.roles.by)}
    weight = read_weights(table, named["weight"]) if "weight" in named else np.ones(table.rows)
    ids = table.ids(named["cluster"]).codes if "cluster" in named else None
    gaps = {name: rows for source in sources.values() for name, rows in source.gaps.items()}
    gaps |= {named["weight"]: np.isnan(weight)} if "weight" in named else {}
    gaps |= {} if ids is None else {named["cluster"]: ids < 0}
    rows, findings = complete_rows(table, gaps, drop_missing=design.drop_missing)
    counted = mean_one(weight[rows], named.get("weight")) > 0
    classes = name_classes(list(sources.values()), rows[counted], design.order)
    coded = {part: source.under(classes.keys) for part, source in sources.items()}
    for part, source in sources.items():
        # A class that only rows of weight zero hold is no class, and those rows go with it.
        rows = rows[coded[part][0][rows] >= 0] if source.coded else rows
    fixed = [weight, *([] if ids is None else [ids])]
    rows = _in_canonical_order(rows, coded, fixed, [each.values for each in groupings.values()])
    weight = mean_one(weight[rows], named.get("weight"))
    arrays = {part: _gathered(coded[part], rows, sources[part].coded) for part in sources}
    shared = Predictions(
        classes=len(classes.names),
        outcome=arrays[_OUTCOME],
        weight=weight,
        cluster=np.arange(len(rows)) if ids is None else ids[rows],
        steps=classes.steps,
        cost=None if design.cost is None else read_costs(design.cost, classes),
        top_k=design.top_k,
    )
    models = {name: _model(shared, arrays, name, design.threshold) for name in columns.models}
    taken = {name: grouping.take(rows) for name, grouping in groupings.items()}
    costs = [expanded(design.cost)] if isinstance(design.cost, str | Path) else []
    return ClassCases(
        classes=classes.names,
        models=models,
        slices=slices_of(columns.roles.by, taken, weight),
        settings=_settings(columns, design, classes, shared),
        findings=(*findings, *_findings(columns, design, models)),
        inputs=tuple(path.absolute() for path in [table.path, *costs] if path),
    )


def _read_sources(columns: ClassColumns, design: ClassDesign) -> dict[Part, Values]:
    table, separator = columns.table, design.separator
    multi = separator is not None or not isinstance(columns.outcome, str)
    _require_fitting(columns, design, multi=multi)
    sources = {_OUTCOME: read_labels(table, "outcome", columns.outcome, separator)}
    for name, model in columns.models.items():
        if model.probability is not None:
            risks = read_probabilities(table, model.probability, sum_to_one=not multi)
            sources["probability", name] = risks
        if model.predicted is not None:
            calls = read_labels(table, "predicted", model.predicted, separator)
            if calls.coded == multi:
                raise InputError(
                    f"The outcome has {'several labels' if multi else 'one class'} a row, "
                    "and --predicted does not.",
                    remedy="Give both as one column of classes, as lists with --separator, "
                    "or as a yes/no column for each label.",
                )
            sources["predicted", name] = calls
    return sources


def _require_fitting(columns: ClassColumns, design: ClassDesign, *, multi: bool) -> None:
    """Refuse an option that these columns give no meaning to."""
    model = next(iter(columns.models.values()))
    single = "one class a row"
    needs = {
        "--order": (design.order, not multi, single),
        "--cost": (design.cost, not multi, single),
        "--top-k": (design.top_k, not multi and model.probability, f"--probability and {single}"),
        "--threshold": (
            design.threshold,
            multi and model.predicted is None,
            "several labels a row, and --probability without --predicted",
        ),
    }
    for flag, (given, met, need) in needs.items():
        if given is not None and not met:
            raise InputError(f"{flag} needs {need}.", remedy="Leave it out.")
    if any(factor.column == "class" for factor in factors_of(columns.roles.by)):
        raise InputError(
            "A subgroup column named 'class' could not be told from the classes in the report.",
            remedy="Rename it, or write it in other letters: --by Class.",
        )


def _in_canonical_order(
    rows: Indices,
    coded: Mapping[Part, Sequence[NDArray[Any]]],
    fixed: Sequence[NDArray[Any]],
    subgroups: Sequence[Floats],
) -> Indices:
    """The first model, the outcome and the weight lead, so that adding a column changes no draw."""
    first = list(coded)[1][1]
    leading = [part for part in coded if part != _OUTCOME and part[1] == first] + [_OUTCOME]
    keys = [column for part in leading for column in coded[part]] + list(fixed)
    keys += [column for part in coded if part not in leading for column in coded[part]]
    whole = len(rows) == len(keys[0])
    return rows[canonical_order([key if whole else key[rows] for key in (*keys, *subgroups)])]


def _gathered(columns: Sequence[NDArray[Any]], rows: Indices, coded: bool) -> NDArray[Any]:
    """Codes, or a matrix that is filled in place, since it can be most of the memory."""
    matrix = np.empty((len(rows), len(columns)), dtype=columns[0].dtype, order="F")
    for at, column in enumerate(columns):
        matrix[:, at] = column[rows]
    return matrix[:, 0] if coded else matrix


def _model(
    shared: Predictions, arrays: Mapping[Part, Any], name: str | None, threshold: float | None
) -> Predictions:
    predicted, probability = arrays.get(("predicted", name)), arrays.get(("probability", name))
    if shared.top_k is not None and shared.top_k >= shared.classes:
        raise InputError(
            f"--top-k is {shared.top_k}, which takes in all {shared.classes} classes.",
            remedy="Ask for fewer.",
        )
    if predicted is None and probability is not None and not shared.multi_label:
        predicted = most_probable(probability)
    elif probability is not None and threshold is not None:
        predicted = probability >= threshold
    return replace(shared, predicted=predicted, probability=probability)


def _findings(
    columns: ClassColumns, design: ClassDesign, models: Mapping[str | None, Predictions]
) -> list[Finding]:
    """What was taken for granted in reading: who wins a tie, and what an empty list means."""
    found, first = [], next(iter(models.values()))
    rows = len(first.weight)
    for name, model in models.items():
        if columns.models[name].predicted is None and not model.multi_label:
            tied = int(((model.risks == model.risks.max(axis=1)[:, None]).sum(axis=1) > 1).sum())
            found += [_tie_finding(name, tied, rows, ordered=bool(design.order))] * bool(tied)
    if design.separator and (bare := rows - int(first.outcome.any(axis=1).sum())):
        empty = Finding(
            code="no_labels",
            severity="note",
            message=f"{bare:,} of {rows:,} rows list no outcome, and count as having no label.",
            remedy="If their labels are unknown, write NA there.",
        )
        found.append(empty)
    return found


def _tie_finding(model: str | None, tied: int, rows: int, *, ordered: bool) -> Finding:
    return Finding(
        code="tied_classes",
        severity="warning" if tied > rows / 20 else "note",
        model=model,
        message=f"In {tied:,} of {rows:,} rows, classes tie as the most probable"
        f"{f' under {model}' if model else ''}. The call is the one that comes first "
        f"{'in --order' if ordered else 'by name'}.",
        remedy="Give the calls that are really made with --predicted, or save more digits.",
    )


def _settings(
    columns: ClassColumns, design: ClassDesign, classes: Classes, rows: Predictions
) -> dict[str, Any]:
    named, model = columns.roles.named, next(iter(columns.models.values()))
    return {
        "source": columns.table.source,
        "outcome": columns.outcome if isinstance(columns.outcome, str) else None,
        "classes": list(classes.names),
        "multi_label": rows.multi_label,
        "models": [name for name in columns.models if name is not None],
        "predicted": model.predicted is not None,
        "probability": model.probability is not None,
        "order": design.order,
        "threshold": design.threshold and float(design.threshold),
        "top_k": design.top_k and int(design.top_k),
        "cost": None if rows.cost is None else rows.cost.tolist(),
        "cluster": named.get("cluster"),
        "weight": named.get("weight"),
        "by": [[factor.column for factor in slicing] for slicing in columns.roles.by],
        "units": len(rows.weight),
        "clusters": len(np.unique(rows.cluster[rows.weight > 0])),
    }
