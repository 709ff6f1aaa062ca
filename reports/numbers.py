"""Prepares the parts of a page on rules that give numbers."""

from typing import Any

import numpy as np

from ..core.charts import Chart, to_svg
from ..core.figures import amount, explained
from ..evaluation.comparison import Comparison, NumberComparison
from ..evaluation.residuals import told_apart
from ..logic.nodes import Leaf
from ..logic.outcomes import Amount
from ..logic.printer import RulePrinter, print_outcome
from ..logic.rules import Rules
from .findings import Findings
from .form import cell
from .page import MOST_RULES
from .privacy import roughly
from .review import Review

_MOST_ROWS, _MOST_COLUMNS, _MOST_DOTS = 50, 25, 600
_GRID_LINES = 100


def number_values(rules: Rules, found: Findings, review: Review) -> dict[str, Any]:
    """Return what `numbers.html.jinja` needs beside the values of every page on rules."""
    comparison = found.comparison
    assert not isinstance(comparison, Comparison)
    printer = comparison.printer if comparison else RulePrinter(rules, ())
    figures = {each.node: each for each in comparison.per_rule} if comparison else {}
    leaves = [(at, node) for at, node in enumerate(rules.nodes) if isinstance(node, Leaf)]
    numbers = {at: number for number, (at, _) in enumerate(leaves, 1)}
    lines = [
        (numbers[at], at, printer.condition(at), print_outcome(leaf.label), figures.get(at))
        for at, leaf in leaves[:MOST_RULES]
    ]
    has_sums = any(isinstance(leaf.label, Amount) and leaf.label.terms for _, leaf in leaves)
    values = {"amount": amount, "explained": explained, "lines": lines, "has_sums": has_sums}
    if comparison and found.against:
        return values | _errors(comparison, numbers, found.against, review)
    return values


def _cells(ours: float, theirs: float, review: Review) -> list[tuple[float, str]]:
    """Return each of two numbers with its text or, without rows, roughly their difference."""
    if review.with_rows:
        return list(zip((ours, theirs), told_apart(ours, theirs), strict=True))
    return [(error := roughly(ours - theirs), f"{error:+,.12g}")]


def _on_a_grid(dots: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Move the dots to a coarse grid, so that no row's value can be read from the picture."""
    step = roughly(float(np.ptp(dots)) / _GRID_LINES) or 1.0
    return [(x, y) for x, y in (np.round(np.array(dots) / step) * step).tolist()]


def _errors(
    comparison: NumberComparison, numbers: dict[int, int], against: str, review: Review
) -> dict[str, Any]:
    """Return the template's values for the scatter plot and for the rows that are most off."""
    answers, estimates = comparison.rows.answers, comparison.estimates
    features = comparison.rules.used_features[:_MOST_COLUMNS] if review.with_rows else ()
    drawn = np.random.default_rng(0).permutation(len(answers))[:_MOST_DOTS]
    dots = list(zip(answers[drawn].tolist(), estimates[drawn].tolist(), strict=True))
    if not review.with_rows:
        dots = _on_a_grid(dots)
    diagonal = [(end, end) for end in (min(dots)[0], max(dots)[0])]
    rows = [
        (
            comparison.row_number(row),
            numbers[comparison.leaves[row]],
            _cells(float(estimates[row]), float(answers[row]), review),
            [cell(value) for value in comparison.values(row, len(features)).values()],
        )
        for row in np.argsort(-abs(estimates - answers), kind="stable")[:_MOST_ROWS].tolist()
    ]
    chart = Chart(against, {"equal": diagonal}, ",.10g", dots={"the rules": dots}, x_format=",.10g")
    return {"chart": to_svg(chart), "dots": len(dots), "columns": features, "rows": rows}
