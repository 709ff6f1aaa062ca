"""Computes the closure of a Datalog program by semi-naive forward chaining.

Each round joins only with the facts that the round before it found, so no derivation is repeated.
Facts are sorted arrays of packed integers that remember their round, from which proofs are rebuilt.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count

from ..core import limits
from ..core.effort import Effort
from ..core.errors import LimitError, RulesError
from ..core.figures import counted
from ..core.threads import thread_count
from .clauses import Clause
from .counting import nears_a_bound
from .joins import Joiner
from .key_sets import Keys
from .premises import Atom, is_positive, makes_constants
from .program import Program
from .relation import Relation
from .strata import strata
from .supplementary import with_supplementary_rules
from .terms import Constant
from .universe import HerbrandUniverse


class Database:
    """Holds a relation for each predicate of a program, and derives facts into them.

    It starts with the program's stored facts, which are round 0. It raises LimitError once it
    holds more than `max_facts`.
    """

    def __init__(
        self,
        program: Program,
        universe: HerbrandUniverse,
        effort: Effort,
        max_facts: int = limits.FACTS,
    ) -> None:
        self.program, self.universe = program, universe
        self.effort, self.max_facts = effort, max_facts
        self.relations = {
            name: Relation(universe, arity) for name, arity in program.arities.items()
        }
        self.joiner = Joiner(universe, self.relations, effort.check, thread_count(effort.jobs))
        self.size = 0
        self._supplementary: set[str] = set()
        for facts in program.facts:
            columns = list(map(universe.column, facts.columns))
            self._add(facts.predicate, universe.pack(columns, len(facts)))
        self._end_round(self.relations, 0)

    @classmethod
    def closure(cls, program: Program, effort: Effort | None = None) -> "Database":
        """Return a database with all that follows from a program."""
        return cls(program, HerbrandUniverse([program]), effort or Effort()).close(program.clauses)

    def close(self, clauses: Iterable[Clause]) -> "Database":
        """Derive all that follows by these rules, stratum by stratum, and return the database."""
        for stratum in strata(clauses):
            rules = with_supplementary_rules(stratum)
            self._supplementary = {r.head.predicate for r in rules} - self.relations.keys()
            for head in (rule.head for rule in rules if rule.head.predicate in self._supplementary):
                self.relations[head.predicate] = Relation(self.universe, len(head.arguments))
            self.saturate(rules)
            while self._supplementary:
                del self.relations[self._supplementary.pop()]
        return self

    def saturate(self, clauses: Sequence[Clause], until: Atom | None = None) -> None:
        """Apply the rules in rounds until nothing is new, or until the fact `until` is found.

        Every predicate that the rules negate must be complete. Round n finds the facts of height n.
        """
        heads = dict.fromkeys(clause.head.predicate for clause in clauses)
        readers = defaultdict(list)  # for each of the heads, the premises that use it
        for clause in clauses:
            for at, premise in enumerate(clause.body):
                if is_positive(premise) and premise.predicate in heads:
                    readers[premise.predicate].append((clause, at))
            if not clause.body:  # a fact with a weight
                self._fire(clause)
        self._end_round(heads, 0)
        for clause in clauses:
            self._fire(clause)
        counting = [clause for clause in clauses if makes_constants(clause.body)]
        patience = limits.COUNTING_ROUNDS + self.universe.stored_constants
        for number in count(1):
            delta = self._end_round(heads, number)
            if not delta or (until and until.predicate in delta and self.matching(until)):
                return
            is_suspect = counting and number % patience == 0
            if is_suspect and not nears_a_bound(self.joiner, clauses, number):
                cause = f"{counting[0]} still makes new facts after {number:,} rounds"
                advice = "so it may count without end; give it a bound that it can reach"
                raise _limit_in(counting[0], f"{cause}, {advice}")
            self.effort.report(0, f"round {number:,}, {counted(self.size, 'fact')}")
            for name, keys in delta.items():
                for clause, at in readers[name]:
                    self._fire(clause, (at, [keys]))

    def apply_once(
        self, clauses: Iterable[Clause], *, circular: bool = True
    ) -> dict[str, Relation]:
        """Return what one application of the rules gives, without adding it to the database.

        Unless `circular`, a fact is never among the premises that give it.
        """
        derived: dict[str, Relation] = {}
        for clause in clauses:
            head = clause.head
            relation = derived.setdefault(
                head.predicate, Relation(self.universe, len(head.arguments))
            )
            own = [a for a in clause.positives if a.predicate == head.predicate and not circular]
            wanted = {variable for atom in (head, *own) for variable in atom.variables}
            for found in self.joiner.solutions(clause.body, wanted):
                for atom in own:
                    found = found.where(
                        self.joiner.keys_of(atom, found) != self.joiner.keys_of(head, found)
                    )
                self._require_room(relation.add(self.joiner.keys_of(head, found)))
            self._count(relation.end_round(1))
        return derived

    def matching(self, pattern: Atom) -> list[Atom]:
        """Return the facts that fit an atom, sorted."""
        known = self.universe.id_of.keys() | pattern.variables
        if pattern.predicate not in self.relations or not known.issuperset(pattern.arguments):
            return []
        found = Relation(self.universe, len(pattern.arguments))
        self.joiner.collect(pattern, (pattern,), found.add)
        found.end_round(0)
        return self.universe.atoms(pattern.predicate, found.keys(), found.arity)

    def facts_of(self, predicate: str) -> list[Atom]:
        """Return all facts of a predicate, sorted."""
        relation = self.relations[predicate]
        return self.universe.atoms(predicate, relation.keys(), relation.arity)

    def rows_of(self, predicate: str) -> Iterable[tuple[Constant, ...]]:
        """Return the arguments of all facts of a predicate, sorted."""
        relation = self.relations.get(predicate)
        return self.universe.rows(relation.keys(), relation.arity) if relation else ()

    def _fire(self, clause: Clause, start: tuple[int, Sequence[Keys]] | None = None) -> None:
        """Add the consequences of one rule to the open round.

        `start` is the position of a premise and the only facts that it may match.
        """
        try:
            add = partial(self._add, clause.head.predicate)
            self.joiner.collect(clause.head, clause.body, add, start)
        except RulesError as error:
            raise clause.error(error.cause) from None
        except LimitError as limit:
            if self.effort.must_stop() or not makes_constants(clause.body):
                raise
            raise _limit_in(clause, f"{limit.cause}, in the rule {clause}") from None

    def _add(self, predicate: str, keys: Keys) -> None:
        relation = self.relations[predicate]
        new_facts = relation.add(keys)
        if predicate not in self._supplementary:
            self._require_room(new_facts)
        elif relation.size + new_facts > (most := max(self.max_facts, limits.FACTS)):
            raise LimitError(f"a part of a rule's body has over {most:,} solutions")

    def _end_round(self, predicates: Iterable[str], number: int) -> dict[str, Keys]:
        """Close the open round of some predicates, and return the new facts of those with any."""
        delta = {}
        for name in predicates:
            if (keys := self.relations[name].end_round(number, self.joiner.threads)) is not None:
                delta[name] = keys
                self._count(None if name in self._supplementary else keys)
        return delta

    def _count(self, new_facts: Keys | None) -> None:
        if new_facts is not None:
            self._require_room(len(new_facts))
            self.size += len(new_facts)

    def _require_room(self, new_facts: int) -> None:
        if self.size + new_facts > self.max_facts:
            raise LimitError(f"the closure outgrew --max-facts, which is {self.max_facts:,}")


def _limit_in(clause: Clause, cause: str) -> LimitError:
    return LimitError(cause, source=clause.source, line=clause.line)
