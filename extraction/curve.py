"""The fidelity that rules reach at each of several sizes, from which a user can pick one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from markupsafe import Markup

from ..core.charts import Chart, to_svg
from ..core.figures import amount, explained, with_interval
from ..core.results import Result
from ..logic.rules import Rules

_STEP = 1.45


@dataclass(frozen=True)
class CurvePoint(Result):
    """Holds the rules that `--max-conditions` gives at one budget, and their figures."""

    budget: int
    rules: Rules = field(repr=False)
    fidelity: float
    fidelity_interval: tuple[float, float]
    rmse: float | None = None

    _renamed: ClassVar = {"budget": "max_conditions", "rules": "text"}

    def to_dict(self) -> dict[str, Any]:
        content = super().to_dict()
        if self.rmse is None:
            del content["rmse"]
        return content | {"conditions": self.rules.conditions, "rules": self.rules.leaves}


def smaller_budgets(size: int) -> list[int]:
    """Return rising budgets from 0 to below `size`, each about one and a half times the last."""
    budgets = [size]
    while budgets[0]:
        budgets.insert(0, int(budgets[0] / _STEP))
    return budgets[:-1]


def curve_lines(points: Sequence[CurvePoint]) -> list[str]:
    """Return the curve as a table."""
    width = max(len("RMSE"), *(len(amount(point.rmse or 0)) for point in points))
    measure = "fidelity" if points[0].rmse is None else f"{'RMSE':>{width}}  {'R²':>6}"
    lines = [
        "The same search at each size, on the same rows:",
        f"  --max-conditions  conditions  rules  {measure}",
    ]
    for point in points:
        figure = with_interval(point.fidelity, point.fidelity_interval)
        if point.rmse is not None:
            figure = f"{amount(point.rmse):>{width}}  {explained(point.fidelity):>6}"
        lines.append(
            f"  {point.budget:>16}  {point.rules.conditions:>10}  {point.rules.leaves:>5}  {figure}"
        )
    if len(points) > 1:
        lines.append("If you pick a size by these figures, its own figure is a little too good.")
    return lines


def curve_picture(points: Sequence[CurvePoint]) -> Markup:
    """Return the curve as SVG."""
    if points[0].rmse is not None:
        errors = [(point.rules.conditions, point.rmse or 0.0) for point in points]
        return to_svg(Chart("conditions", {"RMSE against the model": sorted(errors)}, ",.10g"))
    lines = {
        "fidelity": sorted((point.rules.conditions, point.fidelity) for point in points),
        "low end of its 95% interval": sorted(
            (p.rules.conditions, p.fidelity_interval[0]) for p in points
        ),
    }
    return to_svg(Chart("conditions", lines, ".1%"))
