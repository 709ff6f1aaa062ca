"""Exact linear arithmetic over the rationals (the simplex of Dutertre and de Moura 2006).

A floating-point LP cannot tell `x + y > 1` from `x + y >= 1`, and rules differ in just such ways.
"""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

Unknown = str | int
"""A feature, or a SAT variable that counts as 1 or 0."""
Form = tuple[tuple[Unknown, Fraction], ...]
"""A sum of unknowns, scaled so that its first coefficient is 1."""


class Constraint(NamedTuple):
    """`form` is above `bound` if `sign` is 1, and below it if -1. `reason` is a literal, or 0."""

    form: Form
    sign: int
    bound: Fraction
    strict: bool
    reason: int

    def slack(self, point: Mapping[Unknown, Fraction]) -> Fraction:
        return self.sign * (sum(weight * point[name] for name, weight in self.form) - self.bound)

    def holds(self, point: Mapping[Unknown, Fraction]) -> bool:
        return self.slack(point) > 0 if self.strict else self.slack(point) >= 0


class _Value(NamedTuple):
    """`real` plus `tiny` times an infinitesimal, which makes a strict limit a weak one."""

    real: Fraction
    tiny: Fraction

    def moved(self, step: "_Value", times: Fraction) -> "_Value":
        return _Value(self.real + times * step.real, self.tiny + times * step.tiny)


_ZERO = _Value(Fraction(0), Fraction(0))


def exact(number: float) -> Fraction:
    """The decimal that is printed, since the printed rule is the checked rule."""
    return Fraction(repr(number))


def alone(unknown: Unknown) -> Form:
    return ((unknown, Fraction(1)),)


def solve(
    limits: Iterable[Constraint], check: Callable[[], None]
) -> dict[Unknown, Fraction] | list[int]:
    """A point within all limits, or the reasons of some that cannot hold together."""
    limits = list(limits)
    tableau = _Tableau(limits)
    if (conflict := tableau.settle(check)) is not None:
        return [limit.reason for limit in conflict if limit.reason]
    values = {
        form[0][0]: tableau.values[at] for form, at in tableau.index.items() if len(form) == 1
    }
    tiny = Fraction(1)
    while True:
        point = {name: value.real + tiny * value.tiny for name, value in values.items()}
        if all(limit.holds(point) for limit in limits):
            return point
        tiny /= 4


class _Tableau:
    """Each row gives a basic variable as a sum of the others, which stay within their limits."""

    def __init__(self, limits: list[Constraint]) -> None:
        forms = [alone(name) for limit in limits for name, _ in limit.form]
        forms += [limit.form for limit in limits]
        self.index = {form: at for at, form in enumerate(dict.fromkeys(forms))}
        self.rows = {
            at: {self.index[alone(name)]: weight for name, weight in form}
            for form, at in self.index.items()
            if len(form) > 1
        }
        self.values = [_ZERO] * len(self.index)
        self.tightest: dict[tuple[int, int], tuple[_Value, Constraint]] = {}
        for limit in limits:
            key = self.index[limit.form], limit.sign
            value = _Value(limit.bound, Fraction(limit.sign * limit.strict))
            if key not in self.tightest or _beyond(value, self.tightest[key][0], limit.sign):
                self.tightest[key] = value, limit

    def settle(self, check: Callable[[], None]) -> list[Constraint] | None:
        """Pivot by Bland's rule, which cannot cycle, until all limits hold or some conflict."""
        for (variable, sign), (value, limit) in self.tightest.items():
            opposite = self.tightest.get((variable, -sign))
            if opposite and _beyond(value, opposite[0], sign):
                return [limit, opposite[1]]
            if variable not in self.rows and _beyond(value, self.values[variable], sign):
                self._move(variable, value.moved(self.values[variable], Fraction(-1)))
        while broken := min(self._broken(), default=None):
            check()
            basic, sign = broken
            value, limit = self.tightest[broken]
            conflict = [limit]
            for other, weight in sorted(self.rows[basic].items()):
                stop = self.tightest.get((other, -sign if weight > 0 else sign))
                if stop is None or stop[0] != self.values[other]:
                    gap = value.moved(self.values[basic], Fraction(-1))
                    self._move(other, _ZERO.moved(gap, 1 / weight))
                    self._pivot(basic, other)
                    break
                conflict.append(stop[1])
            else:
                return conflict
        return None

    def _broken(self) -> Iterable[tuple[int, int]]:
        return (
            (variable, sign)
            for (variable, sign), (value, _) in self.tightest.items()
            if variable in self.rows and _beyond(value, self.values[variable], sign)
        )

    def _move(self, variable: int, step: _Value) -> None:
        self.values[variable] = self.values[variable].moved(step, Fraction(1))
        for basic, row in self.rows.items():
            if variable in row:
                self.values[basic] = self.values[basic].moved(step, row[variable])

    def _pivot(self, leaving: int, entering: int) -> None:
        old = self.rows.pop(leaving)
        scale = 1 / old.pop(entering)
        solved = {leaving: scale} | {other: -weight * scale for other, weight in old.items()}
        for row in self.rows.values():
            if factor := row.pop(entering, None):
                for other, weight in solved.items():
                    if total := row.pop(other, 0) + factor * weight:
                        row[other] = total
        self.rows[entering] = solved


def _beyond(value: _Value, other: _Value, sign: int) -> bool:
    return value > other if sign > 0 else value < other
