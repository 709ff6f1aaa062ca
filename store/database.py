"""Forward chaining, semi-naive: each round joins only with the facts that the last one found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError
from .clauses import Atom, Clause
from .domain import Domain, Keys
from .joins import Joiner
from .program import Program
from .relation import Relation
from .strata import strata


class Database:
    """Starts with a program's stored facts, which are round 0."""

    def __init__(
        self, program: Program, domain: Domain, effort: Effort, max_facts: int = limits.FACTS
    ) -> None:
        self.program, self.domain, self.effort, self.max_facts = program, domain, effort, max_facts
        self.relations = {name: Relation(domain, arity) for name, arity in program.arities.items()}
        self.joiner = Joiner(domain, self.relations, effort.check)
        self.size = 0
        for facts in program.facts:
            self._add(
                facts.predicate, domain.pack(list(map(domain.column, facts.columns)), len(facts))
            )
        for relation in self.relations.values():
            relation.end_round(0)

    @classmethod
    def closure(cls, program: Program, effort: Effort | None = None) -> "Database":
        return cls(program, Domain([program]), effort or Effort()).close(program.clauses)

    def close(self, clauses: Iterable[Clause]) -> "Database":
        for stratum in strata(clauses):
            self.saturate(stratum)
        return self

    def saturate(self, clauses: Sequence[Clause], until: Atom | None = None) -> None:
        """All that these rules negate must be complete. Round n finds the facts of height n."""
        heads = dict.fromkeys(clause.head.predicate for clause in clauses)
        readers = defaultdict(list)
        for clause in clauses:
            for at, premise in enumerate(clause.body):
                if isinstance(premise, Atom) and not premise.negated and premise.predicate in heads:
                    readers[premise.predicate].append((clause, at))
            if not clause.body:  # a fact with a confidence
                self._fire(clause)
        for name in heads:
            self.relations[name].end_round(0)
        for clause in clauses:
            self._fire(clause)
        for number in count(1):
            news = {
                name: keys for name in heads if (keys := self.relations[name].end_round(number))
            }
            if not news or (until and until.predicate in news and self.matching(until)):
                return
            self.effort.report(0, f"round {number:,}, {self.size:,} facts")
            for name, keys in news.items():
                for clause, at in readers[name]:
                    self._fire(clause, (at, keys))

    def consequences(
        self, clause: Clause, start: tuple[int, Sequence[Keys]] | None = None
    ) -> Iterator[Keys]:
        """The heads that one application of a rule gives, perhaps repeated."""
        for found in self.joiner.solutions(clause.body, clause.head.variables, start):
            yield self.joiner.keys_of(clause.head, found)

    def applied_once(self, clauses: Iterable[Clause]) -> dict[str, Relation]:
        """What the rules give on these facts, kept apart from them."""
        given: dict[str, Relation] = {}
        for clause in clauses:
            head = clause.head
            relation = given.setdefault(head.predicate, Relation(self.domain, len(head.arguments)))
            for keys in self.consequences(clause):
                self._count(relation.add(keys))
            relation.end_round(1)
        return given

    def matching(self, pattern: Atom) -> list[Atom]:
        """The facts that fit an atom, in order."""
        known = self.domain.id_of.keys() | pattern.variables
        if pattern.predicate not in self.relations or not known.issuperset(pattern.arguments):
            return []
        found = Relation(self.domain, len(pattern.arguments))
        for keys in self.consequences(Clause(pattern, (pattern,))):
            found.add(keys)
        found.end_round(0)
        return self.domain.atoms(pattern.predicate, found.keys(), found.arity)

    def facts_of(self, predicate: str) -> list[Atom]:
        relation = self.relations[predicate]
        return self.domain.atoms(predicate, relation.keys(), relation.arity)

    def _fire(self, clause: Clause, start: tuple[int, Sequence[Keys]] | None = None) -> None:
        for keys in self.consequences(clause, start):
            self._add(clause.head.predicate, keys)

    def _add(self, predicate: str, keys: Keys) -> None:
        self._count(self.relations[predicate].add(keys))

    def _count(self, new_facts: int) -> None:
        self.size += new_facts
        if self.size > self.max_facts:
            raise LimitError(f"the closure outgrew --max-facts, which is {self.max_facts:,}")
