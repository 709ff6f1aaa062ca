"""Writes the bodies, facts and answers of a link predictor as Datalog."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import count
from operator import matmul

import numpy as np

from ..neural.chains.graph import Body, Graph
from ..store.clauses import Clause
from ..store.premises import Atom, Comparison, Premise, matched_variables
from ..store.program import Program
from ..store.terms import Argument, Constant, Variable, name_as_constant
from .patterns import ANY, Conditions, Pattern
from .predictors.predictor import Predictor

_X, _Y = Variable("X"), Variable("Y")


class RuleWriter:
    """Turns the numbered bodies and facts of one graph into clauses and atoms."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._links = cache(graph.links)
        self._product = cache(lambda body: reduce(matmul, map(self._links, body)))
        self._has_loop = cache(self._find_loop)
        self.entity = "entity"
        while self.entity in graph.relations:
            self.entity += "_"

    def clause(self, relation: int, pattern: Pattern, is_irreflexive: bool) -> Clause:
        """Return a pattern as a rule. `X != Y` is left out where nothing could break it."""
        chain, conditions = pattern.chain, (pattern.on_head, pattern.on_tail)
        ends = [_X, _X if chain == () else _Y]
        named = {
            end: self._constant(condition.entity)
            for end, condition in zip(ends, conditions, strict=True)
            if condition.operator == ANY and condition.entity != ANY
        }
        steps = chain or ()
        between = ["Z"] if len(steps) == 2 else [f"Z{n}" for n in range(1, len(steps))]
        stops = [_X, *map(Variable, between), _Y]
        premises: list[Premise] = [
            self.atom(step, *stops[at : at + 2]) for at, step in enumerate(steps)
        ]
        unnamed = (Variable(f"_#{number}") for number in count(1))
        for end, (operator, entity) in zip(ends, conditions, strict=True):
            if operator != ANY:
                premises.append(
                    self.atom(
                        operator, end, next(unnamed) if entity == ANY else self._constant(entity)
                    )
                )
        for end in dict.fromkeys(ends):
            if end not in named and end not in matched_variables(premises):
                premises.append(Atom(self.entity, (end,)))
        if is_irreflexive and self._may_loop(pattern):
            premises.append(Comparison(ends[0], "!=", ends[1]))
        head = Atom(self.graph.relations[relation], tuple(ends))
        return Clause(head.given(named), tuple(premise.given(named) for premise in premises))

    def _constant(self, entity: int) -> Constant:
        return name_as_constant(self.graph.entities[entity])

    def _may_loop(self, pattern: Pattern) -> bool:
        if pattern.chain:
            return self._has_loop(pattern.chain)
        conditions = Conditions.of(self.graph)
        one, other = (conditions.members[[at]].indices for at in conditions.columns(pattern[1:]))
        return bool(np.isin(one, other).any())

    def fact(self, operator: int, ends: Sequence[int]) -> Atom:
        """Return the fact that an operator links two entities."""
        return self.atom(operator, *map(self._constant, ends))

    def atom(self, operator: int, *ends: Argument) -> Atom:
        """Return an operator's atom, with the arguments swapped for an inverse."""
        return Atom(self.graph.relations[operator // 2], ends[::-1] if operator % 2 else ends)

    def entity_rules(self) -> Iterator[Clause]:
        """Yield rules for a predicate that holds of every entity, which a few rules need."""
        for operator in range(self.graph.operator_count):
            yield Clause(Atom(self.entity, (_X,)), (self.atom(operator, _X, Variable("_#1")),))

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
    # The model's own entities keep their numbers, since its rules may name them.
    known = model.graph.entities
    new = sorted({name for head, _, tail in triples for name in (head, tail)}.difference(known))
    graph = replace(model.graph, entities=(*known, *new))
    model = replace(model, graph=replace(graph, facts=np.unique(graph.numbered(triples), axis=0)))
    writer, everyone = RuleWriter(model.graph), np.arange(model.graph.size)
    return [
        writer.fact(2 * relation, pair)
        for relation in asked
        for pair in model.answers(relation, everyone, cutoff).tolist()
    ]
