"""Solves linear constraints exactly over the rationals (the simplex of Dutertre and de Moura 2006).

A floating-point LP cannot tell `x + y > 1` from `x + y >= 1`, and rules differ in just such ways.
"""

import math
from collections import deque
from collections.abc import Callable, Container, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

Unknown = str | int
"""A feature, or a SAT variable that counts as 1 or 0."""
LinearForm = tuple[tuple[Unknown, Fraction], ...]
"""A weighted sum of unknowns, scaled so that its first coefficient is 1."""
MOST_BRANCHES = 1_000


class Constraint(NamedTuple):
    """Requires `form` to be above `bound` if `sign` is 1, and below it if `sign` is -1.

    `reason` is the literal that imposes the constraint, or 0 if it always applies.
    """

    form: LinearForm
    sign: int
    bound: Fraction
    strict: bool
    reason: int

    def slack(self, point: Mapping[Unknown, Fraction]) -> Fraction:
        """Return how far the point lies on the allowed side of the bound."""
        return self.sign * (sum(weight * point[name] for name, weight in self.form) - self.bound)

    def holds(self, point: Mapping[Unknown, Fraction]) -> bool:
        return self.slack(point) > 0 if self.strict else self.slack(point) >= 0


class _Value(NamedTuple):
    """Stands for `real` plus `delta` times an infinitesimal, which turns `>` into `>=`."""

    real: Fraction
    delta: Fraction

    def moved(self, step: "_Value", times: Fraction) -> "_Value":
        """Return this value plus `times` the step."""
        return _Value(self.real + times * step.real, self.delta + times * step.delta)


_ZERO = _Value(Fraction(0), Fraction(0))


def form_of(unknown: Unknown) -> LinearForm:
    """Return the linear form of a single unknown."""
    return ((unknown, Fraction(1)),)


def solve(
    constraints: Iterable[Constraint], check: Callable[[], None]
) -> dict[Unknown, Fraction] | list[int]:
    """Return a point that meets all constraints, or the reasons of some that conflict.

    `check` is called before each pivot, and may raise to stop the search.
    """
    constraints = list(constraints)
    tableau = _Tableau(constraints)
    if (conflict := tableau.find_conflict(check)) is not None:
        return [constraint.reason for constraint in conflict if constraint.reason]
    values = {
        form[0][0]: tableau.values[at] for form, at in tableau.index.items() if len(form) == 1
    }
    delta = Fraction(1)
    while True:
        point = {name: value.real + delta * value.delta for name, value in values.items()}
        if all(constraint.holds(point) for constraint in constraints):
            return point
        delta /= 4


def is_feasible(constraints: Iterable[Constraint], check: Callable[[], None]) -> bool:
    """Return whether `solve` would find a point."""
    return _Tableau(list(constraints)).find_conflict(check) is None


class _Tableau:
    """Holds a row for each basic variable, which gives it as a sum of the non-basic ones.

    The non-basic variables always stay within their bounds.
    """

    def __init__(self, constraints: list[Constraint]) -> None:
        forms = [form_of(name) for constraint in constraints for name, _ in constraint.form]
        forms += [constraint.form for constraint in constraints]
        self.index = {form: at for at, form in enumerate(dict.fromkeys(forms))}
        self.rows = {
            at: {self.index[form_of(name)]: weight for name, weight in form}
            for form, at in self.index.items()
            if len(form) > 1
        }
        self.values = [_ZERO] * len(self.index)
        self.tightest: dict[tuple[int, int], tuple[_Value, Constraint]] = {}
        for constraint in constraints:
            key = self.index[constraint.form], constraint.sign
            value = _Value(constraint.bound, Fraction(constraint.sign if constraint.strict else 0))
            if key not in self.tightest or _beyond(value, self.tightest[key][0], constraint.sign):
                self.tightest[key] = value, constraint

    def find_conflict(self, check: Callable[[], None]) -> list[Constraint] | None:
        """Return constraints that conflict, or None once `values` meets them all.

        It pivots by Bland's rule, which cannot cycle.
        """
        for (variable, sign), (value, constraint) in self.tightest.items():
            opposite = self.tightest.get((variable, -sign))
            if opposite and _beyond(value, opposite[0], sign):
                return [constraint, opposite[1]]
            if variable not in self.rows and _beyond(value, self.values[variable], sign):
                self._move(variable, value.moved(self.values[variable], Fraction(-1)))
        while violated := min(self._violated(), default=None):
            check()
            basic, sign = violated
            value, constraint = self.tightest[violated]
            conflict = [constraint]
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

    def _violated(self) -> Iterable[tuple[int, int]]:
        """Return the variable and the sign of each bound that a basic variable violates."""
        return (
            (variable, sign)
            for (variable, sign), (value, _) in self.tightest.items()
            if variable in self.rows and _beyond(value, self.values[variable], sign)
        )

    def _move(self, variable: int, step: _Value) -> None:
        """Add `step` to a non-basic variable, and update the basic ones."""
        self.values[variable] = self.values[variable].moved(step, Fraction(1))
        for basic, row in self.rows.items():
            if variable in row:
                self.values[basic] = self.values[basic].moved(step, row[variable])

    def _pivot(self, leaving: int, entering: int) -> None:
        """Exchange a basic variable with a non-basic one."""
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
    """Return whether `value` is above `other` if `sign` is 1, or below it if `sign` is -1."""
    return value > other if sign > 0 else value < other


def solve_whole(
    constraints: Iterable[Constraint], whole: Container[Unknown], check: Callable[[], None]
) -> dict[Unknown, Fraction] | list[int] | None:
    """Return a point at which the `whole` features are integers, or the reasons of a conflict.

    Return None after `MOST_BRANCHES` branches, since over unbounded ranges they need never end.
    Branches are taken breadth first, so that an endless one does not hide a point in another.
    """
    pending = deque([[tightened(constraint, whole) for constraint in constraints]])
    reasons: dict[int, None] = {}
    for _ in range(MOST_BRANCHES):
        check()
        branch = pending.popleft()
        outcome = solve(branch, check)
        if isinstance(outcome, list):
            reasons |= dict.fromkeys(outcome)
            if not pending:
                return list(reasons)
            continue
        fractional = [name for name in outcome if name in whole and outcome[name].denominator > 1]
        if not fractional:
            return outcome
        form, below = form_of(fractional[0]), Fraction(math.floor(outcome[fractional[0]]))
        pending.append([*branch, Constraint(form, -1, below, False, 0)])
        pending.append([*branch, Constraint(form, 1, below + 1, False, 0)])
    return None


def tightened(constraint: Constraint, whole: Container[Unknown]) -> Constraint:
    """Move the bound of a sum of whole numbers inward, to the nearest value that it can take.

    For a whole x, `x > 2.5` and `x > 2` both become `x >= 3`. Other sums are left as they are.
    """
    if not _is_whole_sum(constraint.form, whole):
        return constraint
    scale = constraint.sign * math.lcm(*(weight.denominator for _, weight in constraint.form))
    scaled = constraint.bound * scale
    least = math.floor(scaled) + 1 if constraint.strict else math.ceil(scaled)
    return constraint._replace(bound=Fraction(least, scale), strict=False)


def _is_whole_sum(form: LinearForm, whole: Container[Unknown]) -> bool:
    """Return whether a sum has features and all are whole. Its literals count as 0 or 1."""
    features = [unknown for unknown, _ in form if isinstance(unknown, str)]
    return bool(features) and all(name in whole for name in features)
