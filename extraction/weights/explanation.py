"""The rule of a ReLU network around one row."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ...core.errors import DataError, LimitError, listing
from ...core.figures import counted
from ...evaluation.rows import Rows
from ...logic.box import Box
from ...logic.conditions import conjuncts
from ...logic.evaluate import classify
from ...logic.features import Feature, Label, Number, Target
from ...logic.printer import print_body, print_condition
from ...logic.rules import Rules
from ...logic.spelling import spell_label
from ...logic.verdict import input_lines
from ...models.model import Model
from ...models.weights import relu_network
from ..result import RulesResult, as_comments
from .local_rules import as_condition, region_around, with_few_digits


@dataclass(frozen=True, kw_only=True)
class Explanation(RulesResult):
    """Holds the rule of a network around one row, with its weights rounded inward.

    Attributes
    ----------
    rules : Rules
        They give `label` in the row's region, and the class "unexplained" elsewhere.
    tests : list of str
        The linear tests that bound the region.
    row, label
        The row's number, counted from 1, and its class.
    values : dict
        The row's own values.
    rows_covered, rows : int
        How many of the data's rows lie in the region and get `label`, and how many there are.
    notes : tuple of str
        How the model was read.
    """

    row: int
    label: Label
    rows_covered: int
    rows: int
    values: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    _added = "tests", "conditions"
    _renamed: ClassVar = {"rules": "text", "label": "class"}

    @property
    def tests(self) -> list[str]:
        """Return the linear tests that bound the region, as text."""
        return list(map(print_condition, conjuncts(next(self.rules.as_list()).condition)))

    def __str__(self) -> str:
        tests = "this test" if len(self.tests) == 1 else f"these {len(self.tests)} tests"
        summary = (
            f"It gets {spell_label(self.label)}. So does every input in the box that passes "
            f"{tests}, by the real-valued function of the weights. "
            f"That holds for {self.rows_covered:,} of the {counted(self.rows, 'row')}."
        )
        lines = [f"Row {self.row:,} is", *input_lines(self.values)]
        lines += [line for text in (summary, *self.notes) for line in textwrap.wrap(text, 90)]
        return "\n".join([print_body(self.rules), as_comments(lines)])


def explain_row(model: Model, features: Sequence[Feature], rows: Rows, row: int) -> Explanation:
    """Describe the linear region of `row`, counted from 1, within the features' ranges."""
    network, frame, bounds = relu_network(model, features), rows.frame, Box.of(features)
    point = frame.iloc[row - 1].to_numpy(np.float64)
    if (outside := ~((point >= bounds.low) & (point <= bounds.high))).any():
        cause = f"in row {row}, {listing(frame.columns[outside])} is missing or outside the box"
        raise DataError(cause, source=rows.name)
    planes, is_above, outcome = region_around(network, point)
    position = network.classes[outcome]
    if model.predict(frame.iloc[[row - 1]])[0] != position:
        raise LimitError(
            f"row {row} is so near a boundary that the model's rounding decides its class, "
            "so no rule from the weights explains it"
        )
    names, label = list(frame.columns), model.target.classes[position]
    ranges = map(Number, names, zip(bounds.low.tolist(), bounds.high.tolist(), strict=True))
    other = "unexplained_" if label == "unexplained" else "unexplained"
    rule = (
        with_few_digits(as_condition(planes, is_above, bounds, names), bounds, frame, row - 1),
        label,
    )
    listed = Rules.from_list(ranges, Target(model.target.name, (label, other)), [rule], other)
    rules = replace(listed, only_within_ranges=True)
    inside = frame[classify(rules, frame) == 0]
    covered = int((model.predict(inside) == position).sum()) if len(inside) else 0
    notes = [model.how_read()]
    if others := len(inside) - covered:
        notes.insert(0, f"The model's rounding gives another class to {others:,} more that pass.")
    return Explanation(
        rules=rules,
        row=row,
        label=label,
        values=dict(zip(names, point.tolist(), strict=True)),
        rows_covered=covered,
        rows=len(frame),
        notes=tuple(notes),
    )
