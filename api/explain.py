"""`explain`: the exact rule around one row."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.choices import DecimalMark
from ..core.errors import DataError, ModelError, OptionError, errors_in, listing, warn
from ..core.figures import counted
from ..extraction.local_rules import as_condition, region_around
from ..files.output import require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.box import Box
from ..logic.conditions import conjuncts
from ..logic.evaluate import classify
from ..logic.features import Label, Number, Target
from ..logic.printer import print_body, print_condition
from ..logic.rules import Rules
from ..logic.spelling import spell_label
from .export import export
from .inputs.binding import Binding, ModelSource, name_of_model
from .inputs.boxes import BoxSource, Ranges, narrowed, weights_of


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """`rules` give `label` in the row's region, and a class of their own elsewhere."""

    rules: Rules
    row: int
    label: Label
    rows_covered: int
    rows: int

    @property
    def tests(self) -> list[str]:
        return list(map(print_condition, conjuncts(next(self.rules.as_list()).condition)))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = {"row": self.row, "rows_covered": self.rows_covered, "rows": self.rows}
        shape = {"tests": self.tests, "conditions": self.rules.conditions, "text": str(self.rules)}
        return {**counts, "class": self.label, **shape}

    def __str__(self) -> str:
        tests = "this test" if len(self.tests) == 1 else f"these {len(self.tests)} tests"
        summary = (
            f"Row {self.row:,} gets {spell_label(self.label)}. So does every input in the box that "
            f"passes {tests}, by the real-valued function of the weights. "
            f"That holds for {self.rows_covered:,} of the {counted(self.rows, 'row')}."
        )
        return "\n".join(
            [print_body(self.rules), *(f"# {line}" for line in textwrap.wrap(summary, 90))]
        )


def explain(
    model: ModelSource,
    data: Data,
    *,
    row: int,
    target: str | None = None,
    box: BoxSource | None = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    output: FilePath | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Explanation:
    """The region of a ReLU network in which `row`, counted from 1, lies and its class holds.

    No test is implied by the others within `box`, which defaults to the range of the data.
    """
    if output is not None:
        require_writable(output, inputs=[model, data, box])
    reading = Reading(encoding, decimal)
    with errors_in(name_of_model(model), ModelError):
        binding = Binding(
            model, data, target=target, classes=classes, reading=reading, argmin=argmin
        )
        features = narrowed(binding.model.features, None if box is None else Ranges(box, reading))
        network = weights_of(binding.model, features)
        frame = binding.rows.frame
        bounds = Box.of(features)
    if not 1 <= row <= len(frame):
        raise OptionError(f"--row counts from 1 to {len(frame):,}, so there is no row {row}")
    point = frame.iloc[row - 1].to_numpy(np.float64)
    if (outside := ~((point >= bounds.low) & (point <= bounds.high))).any():
        cause = f"in row {row}, {listing(frame.columns[outside])} is missing or outside the box"
        raise DataError(cause, source=binding.rows.name)
    planes, is_above, position = region_around(network, point)
    if binding.model.predict(frame.iloc[[row - 1]])[0] != position:
        warn(f"row {row} is so near a boundary that the model's own rounding gives another class")
    names, label = list(frame.columns), binding.model.target.classes[position]
    ranges = map(Number, names, zip(bounds.low.tolist(), bounds.high.tolist(), strict=True))
    other = "unexplained" + "_" * (label == "unexplained")
    rule = as_condition(planes, is_above, bounds, names), label
    listed = Rules.from_list(
        ranges, Target(binding.model.target.name, (label, other)), [rule], other
    )
    rules = replace(listed, only_within_ranges=True)
    if output is not None:
        export(rules, output=output)
    covered = int((classify(rules, frame) == 0).sum())
    return Explanation(rules=rules, row=row, label=label, rows_covered=covered, rows=len(frame))
