"""Writes an encoder's clauses in the DIMACS format, and their refutation in the DRUP format."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.effort import Effort
from ...core.errors import RulesError
from ...core.text import printable
from ..conditions import Compare, Condition, Flag, Member, Missing, Term
from ..printer import print_condition
from ..ruleset import RuleSet
from .encoder import RuleEncoder
from .solver import Solver

_NO_ARITHMETIC = "DIMACS has no arithmetic, so it cannot hold these"


class Refutation(NamedTuple):
    """Holds the text of clauses that have no solution, and of the proof that they have none."""

    cnf: str
    drup: str


def cnf_text(encoder: RuleEncoder, required: Sequence[int], heading: str = "") -> str:
    """Return a CNF whose solutions are the inputs that make the `required` literals true.

    A comment gives the meaning of each input variable. The other variables are gates, whose values
    follow from those.
    """
    if encoder.has_sums:
        raise RulesError(f"{_NO_ARITHMETIC} sums")
    meanings: dict[int, Condition] = {at: Flag(name) for name, at in encoder.flags.items()}
    meanings |= {at: Missing(name) for name, at in encoder.missing.items() if at > 0}
    for name, variables in encoder.categories.items():
        meanings |= {at: Member(name, (value,)) for value, at in variables.items()}
    for at, constraint in encoder.half_spaces.items():
        term = Term(1.0, str(constraint.form[0][0]))
        meanings[at] = Compare((term,), ">" if constraint.strict else ">=", float(constraint.bound))
    unused = [-at for at in range(1, len(encoder.features) + 1) if at not in meanings]
    units = [[literal] for literal in (*unused, *required)]
    clauses = [*encoder.circuit.clauses, *encoder.ordering_clauses(), *units]
    lines = [f"c {printable(heading)}"] if heading else []
    lines += [f"c {at} {print_condition(meanings[at])}" for at in sorted(meanings)]
    lines.append(f"p cnf {encoder.circuit.variables} {len(clauses)}")
    return "\n".join([*lines, *(" ".join(map(str, [*clause, 0])) for clause in clauses)]) + "\n"


def refute(encoder: RuleEncoder, required: Sequence[int], heading: str) -> Refutation:
    """Prove by clauses alone what is already known: that the literals are never all true."""
    cnf = cnf_text(encoder, required, heading)
    with Solver(encoder, with_proof=True) as solver:
        for literal in required:
            solver.add([literal])
        if solver.solve():
            raise RulesError(f"{_NO_ARITHMETIC} ranges")
        # The solver leaves out the empty clause where it meets the conflict while it reads.
        steps = [step for step in solver.proof() if step != "0"]
    return Refutation(cnf, "\n".join([*steps, "0\n"]))


def to_dimacs(rules: RuleSet) -> str:
    """Return a CNF whose solutions are the inputs on which the rules give the true class."""
    encoder = RuleEncoder(rules.features, Effort())
    label = rules.true_class("DIMACS")
    return cnf_text(encoder, [encoder.classes(rules)[rules.target.classes.index(label)]])
