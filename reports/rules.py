"""Writes the report on rules. Each part has a size limit, so that no input makes it large."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..core.charts import Chart, to_svg
from ..evaluation.comparison import Comparison, gaps_in
from ..evaluation.fidelity import band_shares
from ..evaluation.fidelity_curve import fidelity_by_size
from ..evaluation.measure import RuleFigures
from ..extraction.changes.result import summary_of
from ..logic.exports.html import class_fills, concept_lines, score_tables, tree_pages, tree_picture
from ..logic.features import Feature, Label, Number
from ..logic.nodes import Leaf, leaves_of, nesting
from ..logic.outcomes import ANY, Outcome
from ..logic.printer import RulePrinter, print_condition
from ..logic.rules import Rules
from .findings import Findings
from .form import cell, form_for
from .numbers import number_values
from .page import MOST_RULES, page
from .review import Review

_TABLE_CHARACTERS = 500_000
_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 200, 25, 20


class _Line(NamedTuple):
    """Holds one line of the table of rules."""

    number: int
    node: int
    condition: str
    label: Outcome
    figures: RuleFigures | None


def rules_page(rules: Rules, found: Findings, review: Review, files: list[str]) -> str:
    """Return the HTML page about the rules. `files` are the names shown under its title."""
    is_number = rules.target.is_number
    return page(
        "numbers.html.jinja" if is_number else "rules.html.jinja",
        f"Rules for {rules.target.name}",
        rules=rules,
        files=files,
        found=found,
        review=review,
        version=version("rulescope"),
        concepts=concept_lines(rules),
        scores=score_tables(
            rules, band_shares(rules, found.comparison.all_frame) if found.comparison else {}
        ),
        picture=(picture := tree_picture(rules)),
        tree_pages=tree_pages(rules) if picture else [],
        form=form_for(rules, found.comparison.all_frame if found.comparison else None),
        **(number_values if is_number else _class_values)(rules, found, review),
    )


def _class_values(rules: Rules, found: Findings, review: Review) -> dict[str, Any]:
    comparison = found.comparison
    assert comparison is None or isinstance(comparison, Comparison)
    numbers = {leaf: number for number, leaf in enumerate(leaves_of(rules.nodes), 1)}
    measure = "accuracy" if found.against == "the labels" else "fidelity"
    return {
        "changes": review.diff and summary_of(review.diff)[:-2],  # without how the models were read
        "cell": cell,
        "print_condition": print_condition,
        "is_tree": nesting(rules.nodes) > 1,
        "lines": sorted(_lines(rules, numbers, comparison)),
        "nothing": ANY if comparison and comparison.is_policy else None,
        "fills": class_fills(rules),
    } | (_agreement(comparison, numbers, measure, review) if comparison and found.against else {})


def _lines(rules: Rules, numbers: dict[int, int], comparison: Comparison | None) -> Iterator[_Line]:
    """Yield a line for each rule or, if not all fit, for those that hold the most rows."""
    figures = {each.node: each for each in comparison.per_rule} if comparison else {}
    leaves = sorted(numbers, key=lambda leaf: -figures[leaf].rows if comparison else 0)
    printer = RulePrinter(rules, gaps_in(comparison.all_frame) if comparison else ())
    room = _TABLE_CHARACTERS
    for at in leaves[:MOST_RULES]:
        leaf, text = rules.nodes[at], printer.condition(at)
        assert isinstance(leaf, Leaf)
        yield _Line(numbers[at], at, text, leaf.label, figures.get(at))
        if (room := room - len(text)) < 0:
            return


def _agreement(
    comparison: Comparison, numbers: dict[int, int], measure: str, review: Review
) -> dict[str, Any]:
    """Return the template's values for the chart, the confusion matrix and the rows that differ."""
    predicted, answers = comparison.predicted, comparison.rows.answers
    wrong = np.flatnonzero(predicted != answers)
    features = comparison.rules.used_features[:_MOST_COLUMNS] if review.with_rows else ()
    growth = fidelity_by_size(comparison.rules, comparison.frame, predicted, answers)
    is_wide = comparison.rules.conditions > 50 * len(growth)
    growth = [point for point in growth if point[0] or not is_wide]

    def named(position: int, otherwise: str) -> Label:
        return comparison.class_names[position] if position >= 0 else otherwise

    shown = _sample_by_rule(wrong, comparison.leaves[wrong]).tolist()
    rows = [
        (
            comparison.row_number(row),
            numbers.get(comparison.leaves[row], ""),
            named(predicted[row], "none"),
            named(answers[row], "another"),
            [cell(value) for value in comparison.values(row, len(features)).values()],
        )
        for row in shown
    ]
    return {
        "wrong": len(wrong),
        "fidelity": 1 - len(wrong) / len(predicted),
        "interval": comparison.rows.interval(len(predicted) - len(wrong)),
        "chart": to_svg(Chart("conditions", {measure: growth}, ".1%", is_wide)),
        "matrix": _confusion(comparison),
        "by_class": comparison.by_class(),
        "columns": features,
        "rows": rows,
        "rows_shown": Counter(rule for _, rule, *_ in rows),
        "rows_width": _printed_width(features, [cells for *_, cells in rows])
        + 2 * max(len(str(name)) for name in comparison.class_names),
    }


def _sample_by_rule(rows: Indices, leaves: Indices) -> Indices:
    """Return some of the rows, drawn at random so that each rule gets its turn."""
    order = np.random.default_rng(0).permutation(len(rows))
    turns = pd.Series(order).groupby(leaves[order]).cumcount().to_numpy()
    return np.sort(rows[order[np.argsort(turns, kind="stable")[:_MOST_ROWS]]])


def _printed_width(features: Sequence[Feature], rows: list[list[str]]) -> int:
    """Estimate the characters of a printed line of rows, in which only numbers may not break."""
    columns = zip(features, zip(*rows, strict=True), strict=False)
    widths = (max(map(len, cells)) if isinstance(f, Number) else 0 for f, cells in columns)
    return 20 + sum(max(width, 6) + 1 for width in widths)


def _confusion(comparison: Comparison) -> dict[str, Any]:
    """Count the rows by both sides' classes, with a column for each class of the rules.

    Rare classes, and rows without a class, share the last place.
    """
    sides = np.stack([comparison.rows.answers, comparison.predicted])
    totals = np.bincount(sides[sides >= 0], minlength=len(comparison.class_names))
    kept = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    places = np.where(np.isin(sides, kept), np.searchsorted(kept, sides), len(kept))
    names = [comparison.class_names[at] for at in kept]
    if (places == len(kept)).any():
        names.append("(other)")
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple(places), 1)
    return {"names": names, "counts": counts.tolist()}
