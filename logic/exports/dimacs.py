"""Writes rules as a CNF in the DIMACS format."""

from ...core.effort import Effort
from ..ruleset import RuleSet
from ..sat.cnf import cnf_text
from ..sat.encoder import RuleEncoder


def to_dimacs(rules: RuleSet) -> str:
    """Return a CNF whose solutions are the inputs on which the rules give the true class."""
    encoder = RuleEncoder(rules.features, Effort())
    label = rules.true_class("DIMACS")
    return cnf_text(encoder, [encoder.classes(rules)[rules.target.classes.index(label)]])
