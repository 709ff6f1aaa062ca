"""Writes rules as a CNF in the DIMACS format."""

from ...core.effort import Effort
from ...core.errors import RulesError
from ..conditions import Compare, Condition, Flag, Member, Missing, Term
from ..printer import print_condition
from ..ruleset import RuleSet
from ..sat.encoder import RuleEncoder


def to_dimacs(rules: RuleSet) -> str:
    """Return a CNF whose solutions are the inputs on which the rules give the true class.

    A comment gives the meaning of each input variable. The other variables are gates, whose values
    follow from those.
    """
    encoder = RuleEncoder(rules.features, Effort())
    label = rules.true_class("DIMACS")
    holds = encoder.classes(rules)[rules.target.classes.index(label)]
    if encoder.has_sums:
        raise RulesError("DIMACS has no arithmetic, so it cannot hold these sums")
    meanings: dict[int, Condition] = {at: Flag(name) for name, at in encoder.flags.items()}
    meanings |= {at: Missing(name) for name, at in encoder.missing.items() if at > 0}
    for name, variables in encoder.categories.items():
        meanings |= {at: Member(name, (value,)) for value, at in variables.items()}
    for at, constraint in encoder.half_spaces.items():
        term = Term(1.0, str(constraint.form[0][0]))
        meanings[at] = Compare((term,), ">" if constraint.strict else ">=", float(constraint.bound))
    unused = [[-at] for at in range(1, len(rules.features) + 1) if at not in meanings]
    clauses = [*encoder.circuit.clauses, *encoder.ordering_clauses(), *unused, [holds]]
    lines = [f"c {at} {print_condition(meanings[at])}" for at in sorted(meanings)]
    lines.append(f"p cnf {encoder.circuit.variables} {len(clauses)}")
    return "\n".join([*lines, *(" ".join(map(str, [*clause, 0])) for clause in clauses)]) + "\n"
