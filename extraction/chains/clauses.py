"""Bodies as ordinary rules of the store."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import matmul

from ...neural.chains.graph import Body, Graph
from ...store.clauses import Argument, Atom, Clause, Comparison, Premise, Variable, name_as_constant

_X, _Y = Variable("X"), Variable("Y")
_DIFFER = Comparison(((1, _X),), "!=", ((1, _Y),))


class RuleWriter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._links = cache(graph.links)
        self._product = cache(lambda body: reduce(matmul, map(self._links, body)))
        self._can_return = cache(self._returns)
        self._entity = "entity"
        while self._entity in graph.relations:
            self._entity += "_"

    def clause(self, relation: int, body: Body, is_irreflexive: bool) -> Clause:
        """`X != Y` is left out where no path of the graph could break it."""
        name = self.graph.relations[relation]
        if not body:
            return Clause(Atom(name, (_X, _X)), (Atom(self._entity, (_X,)),))
        between = ["Z"] if len(body) == 2 else [f"Z{n}" for n in range(1, len(body))]
        stops = [_X, *map(Variable, between), _Y]
        premises: list[Premise] = [
            self.atom(operator, *stops[at : at + 2]) for at, operator in enumerate(body)
        ]
        if is_irreflexive and self._can_return(body):
            premises.append(_DIFFER)
        return Clause(Atom(name, (_X, _Y)), tuple(premises))

    def fact(self, operator: int, ends: Sequence[int]) -> Atom:
        return self.atom(operator, *(name_as_constant(self.graph.entities[end]) for end in ends))

    def atom(self, operator: int, *ends: Argument) -> Atom:
        return Atom(self.graph.relations[operator // 2], ends[::-1] if operator % 2 else ends)

    def entity_rules(self) -> Iterator[Clause]:
        """What the empty body needs: a predicate that is true of every entity."""
        for operator in range(self.graph.operator_count):
            yield Clause(Atom(self._entity, (_X,)), (self.atom(operator, _X, Variable("_#1")),))

    def _returns(self, body: Body) -> bool:
        if len(body) == 1:
            return bool(self._links(body[0]).trace())
        return bool(self._product(body[:-1]).multiply(self._links(body[-1] ^ 1)).count_nonzero())
