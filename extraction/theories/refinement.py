"""The result of `refine`, with how each clause of the theory has changed."""

import textwrap
from dataclasses import dataclass
from typing import Literal

from ...core.figures import counted, percent, with_interval
from ...core.results import Result
from ...logic.conditions import And, Compare, Condition, Constant, Count, Or, parts
from ...logic.printer import print_body, print_condition
from ...logic.rules import Rules
from ..result import RulesResult, as_comments
from .circuit import Unit


@dataclass(frozen=True)
class Change(Result):
    """Holds one clause before and after refinement, with the literals that it gained and lost."""

    name: str
    status: Literal["kept", "changed", "dropped"]
    before: str
    after: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    needs: str  # such as "2 of 3"; empty if it is still the same plain AND or OR

    def __str__(self) -> str:
        if self.status == "dropped":
            reason = (
                f"it is always {self.after}"
                if self.after in ("true", "false")
                else "no rule needs it"
            )
            return f"{self.name}: dropped, since {reason}"
        differences = [
            self.needs and f"needs {self.needs}",
            self.added and f"gains {', '.join(self.added)}",
            self.removed and f"loses {', '.join(self.removed)}",
        ]
        return f"{self.name}: {'; '.join(each for each in differences if each) or 'kept'}"


def change_of(unit: Unit, rules: Rules) -> Change:
    """Compare a unit of the theory with its counterpart in the refined `rules`."""
    concepts = dict(rules.concepts)
    after = concepts[unit.name] if unit.name in concepts else next(rules.as_list()).condition
    old, new = dict.fromkeys(unit.literals), dict.fromkeys(_literals(after))
    keeps_connective = len(new) < 2 or (
        isinstance(after, And if unit.needs_all else Or) and parts(after) == tuple(new)
    )
    is_dropped = isinstance(after, Constant) or (
        unit.name in concepts and unit.name not in rules.used_concepts
    )
    is_kept = keeps_connective and old.keys() == new.keys()
    return Change(
        unit.name,
        "dropped" if is_dropped else "kept" if is_kept else "changed",
        print_condition(unit.condition),
        print_condition(after),
        tuple(print_condition(literal) for literal in new if literal not in old),
        tuple(print_condition(literal) for literal in old if literal not in new),
        "" if keeps_connective else _needs(after, len(new)),
    )


def _literals(condition: Condition) -> list[Condition]:
    """Return the tests and concepts at the leaves of a condition."""
    is_compound = isinstance(condition, And | Or | Count | Compare) and parts(condition)
    if is_compound:
        return [literal for part in parts(condition) for literal in _literals(part)]
    return [] if isinstance(condition, Constant) else [condition]


def _needs(condition: Condition, literals: int) -> str:
    """Say how many of its literals a condition needs to hold."""
    if isinstance(condition, Compare) or len(parts(condition)) != literals:
        return f"enough of {literals}, some of which weigh more"
    if isinstance(condition, Count):
        return f"{condition.count} of {literals}"
    return f"{'all' if isinstance(condition, And) else 1} of {literals}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Refinement(RulesResult):
    """Holds a refined theory, and its errors under cross-validation.

    `print` shows the rules, with the changes and the errors as comments.

    Attributes
    ----------
    rules : Rules
        The refined theory, learned from all rows.
    conditions : int
        The number of conditions in `rules`.
    changes : tuple of Change
        For each clause: its `name`, its `status` ("kept", "changed" or "dropped"), its text
        `before` and `after`, and the literals `added` and `removed`.
    rows : int
        The number of labelled rows.
    folds : int
        The number of folds.
    theory_errors : int
        The rows that the theory got wrong as it was given.
    network_errors, rule_errors : int
        The held-out rows that the trained networks and their rules got wrong, over all folds.
    fidelity : float
        The share of held-out rows on which the rules agree with their network.
    fidelity_interval : tuple of float
        The 95% interval of `fidelity`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rulescope as rs
    >>> rows = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1, 0, 1] * 5}) == 1
    >>> result = rs.refine("ok :- a.", rows.assign(y=rows.a & rows.b), target="y", folds=2)
    >>> print(result.changes[0])
    ok: gains b
    """

    changes: tuple[Change, ...]
    rows: int
    folds: int
    theory_errors: int
    network_errors: int
    rule_errors: int
    fidelity: float
    fidelity_interval: tuple[float, float]

    def __str__(self) -> str:
        errors = {
            "theory": self.theory_errors,
            "network": self.network_errors,
            "rules": self.rule_errors,
        }
        wrapper = textwrap.TextWrapper(90, "  ", " " * 6, break_on_hyphens=False)
        lines = [
            "What changed:",
            *(t for change in self.changes for t in wrapper.wrap(str(change))),
        ]
        lines.append(
            f"{counted(self.conditions, 'condition')}, learned from all {self.rows:,} rows."
        )
        lines.append(f"Errors on the rows left out, over {self.folds} folds:")
        lines += [f"  {name:<8}  {n:,} ({percent(n / self.rows)})" for name, n in errors.items()]
        fidelity = with_interval(self.fidelity, self.fidelity_interval)
        lines.append(f"  fidelity  {fidelity}, rules to network")
        return "\n".join([print_body(self.rules), as_comments(lines)])

    def __repr__(self) -> str:
        return f"<Refinement: {counted(self.theory_errors, 'error')} became {self.rule_errors}>"
