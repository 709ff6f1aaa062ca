"""Draws line charts as SVG, one above the other."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from markupsafe import Markup

from .templates import render

_WIDTH, _HEIGHT = 520, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 32, 30, 46
_TICKS, _DIGIT_WIDTH = 5, 8


class Chart(NamedTuple):
    """Holds the points of each named line. `is_logarithmic` applies to the x axis.

    `dots` are named points that are not joined. Beside them, lines are guides and have no marks.
    """

    x_title: str
    lines: Mapping[str, Sequence[tuple[float, float]]]
    y_format: str = "g"
    is_logarithmic: bool = False
    dots: Mapping[str, Sequence[tuple[float, float]]] = MappingProxyType({})
    x_format: str = "g"


class _Axis:
    """Maps values to the pixels from `start` to `end`, with round values as its ends and ticks."""

    def __init__(
        self,
        values: Sequence[float],
        start: float,
        end: float,
        form: str,
        logarithmic: bool = False,
    ) -> None:
        self._scaled = math.log10 if logarithmic else float
        low, high = min(map(self._scaled, values)), max(map(self._scaled, values))
        rough = (high - low) / _TICKS if high - low > 1e-14 * abs(high) else abs(high) / 100 or 0.1
        if logarithmic or all(isinstance(value, int) for value in values):
            rough = max(1, rough)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first >= last:
            first, last = (last - 1, last) if last else (0, 1)
        marks = [step * n for n in range(first, last + 1)]
        self._low, self._start = marks[0], start
        self._pixels = (end - start) / (marks[-1] - marks[0])
        shown = [10**mark if logarithmic else float(f"{mark:.15g}") for mark in marks]
        if len({format(value, form) for value in shown}) < len(shown):
            form = ".2%" if form.endswith("%") else ",.15g"
        self.ticks = [(self.place(v), format(v, form).replace(".0%", "%")) for v in shown]
        self.label_width = _DIGIT_WIDTH * (1 + max(len(text) for _, text in self.ticks))

    def spaced_ticks(self) -> list[tuple[float, str]]:
        """Return the ticks, without the labels that would run into others side by side."""
        every = math.ceil(self.label_width / (self.ticks[1][0] - self.ticks[0][0]))
        return [(x, "" if at % every else text) for at, (x, text) in enumerate(self.ticks)]

    def place(self, value: float) -> float:
        """Return the pixel coordinate of a value."""
        return round(self._start + (self._scaled(value) - self._low) * self._pixels, 1)


def to_svg(*charts: Chart) -> Markup:
    """Return one SVG picture with a panel for each chart."""
    panels = []
    for chart in charts:
        series = {**chart.lines, **chart.dots}
        xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
        y = _Axis(ys, _HEIGHT - _BOTTOM, _TOP, chart.y_format)
        overhang = _Axis(xs, 0, 1, chart.x_format, chart.is_logarithmic).label_width / 2
        left, right = max(_LEFT, y.label_width + 4, overhang), max(_RIGHT, overhang)
        x = _Axis(xs, left, _WIDTH - right, chart.x_format, chart.is_logarithmic)
        lines = {
            name: list(dict.fromkeys((x.place(a), y.place(b)) for a, b in points))
            for name, points in series.items()
        }
        panels.append(
            {
                "x": x.spaced_ticks(),
                "y": y.ticks,
                "x_title": chart.x_title,
                "lines": lines,
                "dots": chart.dots,
            }
        )
    return render(__file__, "chart.svg.jinja", panels=panels, width=_WIDTH, height=_HEIGHT)
