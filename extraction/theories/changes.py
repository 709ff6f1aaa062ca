"""Describes how refinement changed each clause of a theory."""

from dataclasses import dataclass
from typing import Literal

from ...logic.conditions import And, Compare, Condition, Constant, Count, Or, parts
from ...logic.printer import print_condition
from ...logic.rules import Rules
from .circuit import Unit


@dataclass(frozen=True)
class Change:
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
