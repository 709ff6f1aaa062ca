"""How a clause differs from the rule that it became."""

from dataclasses import dataclass
from typing import Literal

from ...logic.conditions import And, Compare, Condition, Constant, Count, Or, parts
from ...logic.printer import print_condition
from ...logic.rules import Rules
from .circuit import Unit


@dataclass(frozen=True)
class Change:
    name: str
    status: Literal["kept", "changed", "dropped"]
    before: str
    after: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    needs: str  # how many of its literals, if that is news

    def __str__(self) -> str:
        if self.status == "dropped":
            reason = (
                f"it is always {self.after}"
                if self.after in ("true", "false")
                else "no rule needs it"
            )
            return f"{self.name}: dropped, since {reason}"
        news = [
            self.needs and f"needs {self.needs}",
            self.added and f"gains {', '.join(self.added)}",
            self.removed and f"loses {', '.join(self.removed)}",
        ]
        return f"{self.name}: {'; '.join(each for each in news if each) or 'kept'}"


def change_of(unit: Unit, rules: Rules) -> Change:
    concepts = dict(rules.concepts)
    after = concepts[unit.name] if unit.name in concepts else next(rules.as_list()).condition
    old, new = dict.fromkeys(unit.literals), dict.fromkeys(_literals(after))
    is_plain = len(new) < 2 or (
        isinstance(after, And if unit.needs_all else Or) and parts(after) == tuple(new)
    )
    is_dropped = isinstance(after, Constant) or (
        unit.name in concepts and unit.name not in rules.used_concepts
    )
    return Change(
        unit.name,
        "dropped" if is_dropped else "kept" if is_plain and old.keys() == new.keys() else "changed",
        print_condition(unit.condition),
        print_condition(after),
        tuple(print_condition(literal) for literal in new if literal not in old),
        tuple(print_condition(literal) for literal in old if literal not in new),
        "" if is_plain else _needs(after, len(new)),
    )


def _literals(condition: Condition) -> list[Condition]:
    is_vote = isinstance(condition, And | Or | Count | Compare) and parts(condition)
    if is_vote:
        return [literal for part in parts(condition) for literal in _literals(part)]
    return [] if isinstance(condition, Constant) else [condition]


def _needs(condition: Condition, literals: int) -> str:
    if isinstance(condition, Compare) or len(parts(condition)) != literals:
        return f"enough of {literals}, some of which weigh more"
    if isinstance(condition, Count):
        return f"{condition.count} of {literals}"
    return f"{'all' if isinstance(condition, And) else 1} of {literals}"
