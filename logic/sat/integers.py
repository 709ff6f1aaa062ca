"""Solves linear constraints in which some unknowns are whole, by branch and bound."""

import math
from collections import deque
from collections.abc import Callable, Container, Iterable
from fractions import Fraction

from .arithmetic import Constraint, LinearForm, Unknown, form_of, solve

MOST_BRANCHES = 1_000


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
