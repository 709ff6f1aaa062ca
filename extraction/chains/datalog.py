"""Writes the bodies, facts and answers of a link predictor as Datalog."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import matmul

import numpy as np

from ...neural.chains.graph import Body, Graph
from ...store.clauses import Clause
from ...store.premises import Atom, Comparison, Premise
from ...store.program import Program
from ...store.terms import Argument, Variable, name_as_constant
from .predictor import Predictor

_X, _Y = Variable("X"), Variable("Y")
_DIFFER = Comparison(_X, "!=", _Y)


class RuleWriter:
    """Turns the numbered bodies and facts of one graph into clauses and atoms."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._links = cache(graph.links)
        self._product = cache(lambda body: reduce(matmul, map(self._links, body)))
        self._has_loop = cache(self._find_loop)
        self._entity = "entity"
        while self._entity in graph.relations:
            self._entity += "_"

    def clause(self, relation: int, body: Body, is_irreflexive: bool) -> Clause:
        """Return a body as a rule. `X != Y` is left out where no path could break it."""
        name = self.graph.relations[relation]
        if not body:
            return Clause(Atom(name, (_X, _X)), (Atom(self._entity, (_X,)),))
        between = ["Z"] if len(body) == 2 else [f"Z{n}" for n in range(1, len(body))]
        stops = [_X, *map(Variable, between), _Y]
        premises: list[Premise] = [
            self.atom(operator, *stops[at : at + 2]) for at, operator in enumerate(body)
        ]
        if is_irreflexive and self._has_loop(body):
            premises.append(_DIFFER)
        return Clause(Atom(name, (_X, _Y)), tuple(premises))

    def fact(self, operator: int, ends: Sequence[int]) -> Atom:
        """Return the fact that an operator links two entities."""
        return self.atom(operator, *(name_as_constant(self.graph.entities[end]) for end in ends))

    def atom(self, operator: int, *ends: Argument) -> Atom:
        """Return an operator's atom, with the arguments swapped for an inverse."""
        return Atom(self.graph.relations[operator // 2], ends[::-1] if operator % 2 else ends)

    def entity_rules(self) -> Iterator[Clause]:
        """Yield rules for a predicate that holds of every entity, which the empty body needs."""
        for operator in range(self.graph.operator_count):
            yield Clause(Atom(self._entity, (_X,)), (self.atom(operator, _X, Variable("_#1")),))

    def _find_loop(self, body: Body) -> bool:
        """Tell whether the body leads from any entity back to itself."""
        if len(body) == 1:
            return bool(self._links(body[0]).trace())
        return bool(self._product(body[:-1]).multiply(self._links(body[-1] ^ 1)).count_nonzero())


def graph_facts(graph: Graph) -> Program:
    """Return the facts of a graph as Datalog."""
    writer = RuleWriter(graph)
    return Program.of_facts(writer.fact(2 * r, (x, y)) for x, r, y in graph.facts.tolist())


def answers_on(
    model: Predictor, facts: Program, predicates: Collection[str], cutoff: float
) -> list[Atom] | None:
    """Run a model on other facts than its own, and return its answers that reach `cutoff`.

    Returns None if the model learned none of the predicates.
    """
    names = model.graph.relations
    asked = [relation for relation in model.learned if names[relation] in predicates]
    if not asked:
        return None
    triples = [
        (str(atom.arguments[0]), atom.predicate, str(atom.arguments[1]))
        for atom in facts.stated()
        if len(atom.arguments) == 2 and atom.predicate in names
    ]
    model = replace(model, graph=Graph.of(triples, names))
    writer, everyone = RuleWriter(model.graph), np.arange(model.graph.size)
    return [
        writer.fact(2 * relation, pair)
        for relation in asked
        for pair in model.answers(relation, everyone, cutoff).tolist()
    ]
