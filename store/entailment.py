"""Decides with a SAT solver whether the head of a rule follows from its body, given other rules.

The rule's variables become unknown values. The solver guesses which atoms hold of them and how they
are ordered, with the body true and the head false. Whenever a guess breaks a rule or a law of
order, that one instance becomes a clause (model-based instantiation, Ge and de Moura 2009). Each
clause is true of every set of facts, so the head follows if no guess is left.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import networkx as nx
from pysat.solvers import Glucose4

from ..core import limits
from ..core.effort import Effort
from ..logic.conditions import RELATIONS
from .horn import Horn
from .premises import Atom, Comparison
from .terms import Argument, Constant, Variable, canonical_number, in_order, variables_among

_CONFLICTS_AT_A_TIME = 20_000
_Equalities = tuple[tuple[Argument, Argument], ...]


class Theory(NamedTuple):
    """Holds rules that are true of every set of facts.

    An atom of a predicate in `definitions` holds only if one of its rules there gives it.
    """

    rules: Sequence[Horn]
    definitions: Mapping[str, Sequence[Horn]]
    recursive: frozenset[str]


class Outcome(NamedTuple):
    """Says whether the head follows. If not, `facts` may be a case in which it does not."""

    follows: bool
    facts: tuple[Atom, ...] = ()


def entails(theory: Theory, goal: Horn, effort: Effort) -> Outcome:
    """Try to prove that the goal's head holds wherever its body does."""
    with Glucose4() as solver:
        return _Search(theory, solver, effort).run(goal)


class _Search:
    """Holds the atoms and the orderings that clauses mention so far. A variable is an unknown."""

    def __init__(self, theory: Theory, solver: Glucose4, effort: Effort) -> None:
        self.theory, self.solver, self.effort = theory, solver, effort
        self.literals, self.unknowns = count(1), 0
        self.atoms: dict[Atom, int] = {}
        self.at_most: dict[tuple[Argument, Argument], int] = {}
        self.terms: dict[Argument, None] = {}
        self.unfolded: set[Atom] = set()
        self.depth: dict[Atom, int] = {}  # how often recursion was unfolded to reach an atom
        # The last guess: what is true, and each term's place in the order.
        self.true: set[int] = set()
        self.rank: dict[Argument, int] = {}

    def run(self, goal: Horn) -> Outcome:
        values = self._new_unknowns(goal, {})
        for literal in [*self._body(goal, values), -self._atom(goal.head.given(values))]:
            self.solver.add_clause([literal])
        for rule in self.theory.rules:
            parts: list[Atom | Comparison] = [rule.head, *rule.atoms, *rule.negated, *rule.tests]
            self._mention(
                a for part in parts for a in part.arguments if not isinstance(a, Variable)
            )
        for _ in range(limits.CONTAINMENT_ROUNDS):
            if not self._solve():
                return Outcome(True)
            checks = (
                self._order_lemmas,
                self._equality_lemmas,
                self._rule_lemmas,
                self._unfoldings,
            )
            clauses = next(filter(None, (list(check()) for check in checks)), None)
            if clauses is None:
                return Outcome(False, self._facts())
            self.solver.append_formula(clauses)
        return Outcome(False)

    def _solve(self) -> bool:
        answer = None
        while answer is None:
            self.effort.check()
            self.solver.conf_budget(_CONFLICTS_AT_A_TIME)
            answer = self.solver.solve_limited()
        self.true = {literal for literal in self.solver.get_model() or () if literal > 0}
        return bool(answer)

    def _order_lemmas(self) -> Iterator[list[int]]:
        """Rank the terms as the guess orders them, or rule out a cycle in which one step is `<`."""
        graph: nx.DiGraph[Argument] = nx.DiGraph()
        graph.add_nodes_from(self.terms)
        constants = sorted((t for t in self.terms if not isinstance(t, Variable)), key=in_order)
        strict: list[tuple[Argument, Argument, int]] = [(*pair, 0) for pair in pairwise(constants)]
        for (low, high), literal in self.at_most.items():
            if literal in self.true:
                graph.add_edge(low, high, literal=literal)
            else:
                strict.append((high, low, -literal))
        graph.add_edges_from((low, high, {"literal": literal}) for low, high, literal in strict)
        groups = nx.condensation(graph)
        place = {group: at for at, group in enumerate(nx.topological_sort(groups))}
        self.rank = {term: place[group] for term, group in groups.graph["mapping"].items()}
        for low, high, literal in strict:
            if self.rank[low] == self.rank[high]:
                back = pairwise(nx.shortest_path(graph, high, low))
                reasons = [literal, *(graph.edges[edge]["literal"] for edge in back)]
                yield [-reason for reason in reasons if reason]

    def _equality_lemmas(self) -> Iterator[list[int]]:
        """Rule out that an atom is false while one with equal arguments is true."""
        holding = self._true_atoms()
        for atom, literal in list(self.atoms.items()):
            same = holding[atom.predicate].get(self._ranks(atom))
            if same and literal not in self.true:
                equal = self._equal(zip(atom.arguments, same.arguments, strict=True))
                yield [literal, -self.atoms[same], *(-each for each in equal)]

    def _rule_lemmas(self) -> Iterator[list[int]]:
        """Yield instances of rules whose body the guess makes true, and whose head false."""
        holding = self._true_atoms()

        def holds(atom: Atom) -> bool:
            return self._ranks(atom) in holding[atom.predicate]

        for rule in self.theory.rules:
            for values, used, equalities in self._matches(rule.atoms, holding):
                tests, head = [test.given(values) for test in rule.tests], rule.head.given(values)
                negated = [atom.given(values) for atom in rule.negated]
                if all(map(self._passes, tests)) and not any(map(holds, [head, *negated])):
                    holding[head.predicate][self._ranks(head)] = head
                    reasons = [*map(self._atom, used), *self._equal(equalities)]
                    reasons += [*map(self._test, tests), *(-self._atom(a) for a in negated)]
                    yield [self._atom(head), *(-reason for reason in reasons)]

    def _matches(
        self, atoms: Sequence[Atom], holding: Mapping[str, Mapping[tuple[int, ...], Atom]]
    ) -> Iterator[tuple[dict[Variable, Argument], tuple[Atom, ...], _Equalities]]:
        """Yield the values, the true atoms and the equalities of each way to satisfy the atoms."""
        pending: list[tuple[dict[Variable, Argument], tuple[Atom, ...], _Equalities]] = [
            ({}, (), ())
        ]
        while pending:
            self.effort.check()
            known, used, equalities = pending.pop()
            if len(used) == len(atoms):
                yield known, used, equalities
                continue
            pattern = atoms[len(used)]
            for fact in holding[pattern.predicate].values():
                values = dict(known)
                pairs = tuple(
                    (values.setdefault(a, term) if isinstance(a, Variable) else a, term)
                    for a, term in zip(pattern.arguments, fact.arguments, strict=True)
                )
                if all(self.rank[one] == self.rank[other] for one, other in pairs):
                    pending.append((values, (*used, fact), equalities + pairs))

    def _unfoldings(self) -> Iterator[list[int]]:
        """Require, of a true atom that has rules, that the body of one of them holds.

        Variables that only the body has become new unknowns. Recursion is unfolded only once.
        """
        for atom, literal in list(self.atoms.items()):
            rules, depth = self.theory.definitions.get(atom.predicate), self.depth.get(atom, 0)
            depth += atom.predicate in self.theory.recursive
            if rules is None or literal not in self.true or atom in self.unfolded or depth > 1:
                continue
            if self.unknowns > limits.CONTAINMENT_UNKNOWNS:
                return
            self.unfolded.add(atom)
            choices = [next(self.literals) for _ in rules]
            yield [-literal, *choices]
            for choice, rule in zip(choices, rules, strict=True):
                pairs = zip(rule.head.arguments, atom.arguments, strict=True)
                values = self._new_unknowns(
                    rule, {a: t for a, t in pairs if isinstance(a, Variable)}
                )
                head = zip(rule.head.given(values).arguments, atom.arguments, strict=True)
                for each in (*rule.atoms, *rule.negated):
                    self.depth.setdefault(each.given(values), depth)
                yield from (
                    [-choice, each] for each in [*self._equal(head), *self._body(rule, values)]
                )

    def _facts(self) -> tuple[Atom, ...]:
        """Return the true atoms of the guess, with constants in the place of the unknowns."""
        value: dict[int, Constant] = {
            self.rank[term]: term for term in self.terms if not isinstance(term, Variable)
        }
        ranks, low = sorted(set(self.rank.values())), None
        for rank in ranks:
            high = next((value[later] for later in ranks if later > rank and later in value), None)
            low = value[rank] = value[rank] if rank in value else _between(low, high)
        holding = (atom for atom, literal in self.atoms.items() if literal in self.true)
        return tuple(Atom(a.predicate, tuple(value[r] for r in self._ranks(a))) for a in holding)

    def _true_atoms(self) -> defaultdict[str, dict[tuple[int, ...], Atom]]:
        holding: defaultdict[str, dict[tuple[int, ...], Atom]] = defaultdict(dict)
        for atom, literal in self.atoms.items():
            if literal in self.true:
                holding[atom.predicate].setdefault(self._ranks(atom), atom)
        return holding

    def _ranks(self, atom: Atom) -> tuple[int, ...]:
        return tuple(self.rank[term] for term in atom.arguments)

    def _passes(self, test: Comparison) -> bool:
        return bool(RELATIONS[test.relation](*(self.rank[term] for term in test.arguments)))

    def _new_unknowns(
        self, rule: Horn, known: dict[Variable, Argument]
    ) -> dict[Variable, Argument]:
        """Return `known`, with a new unknown for each other variable of the rule."""
        for variable in variables_among(a for atom in rule.atoms for a in atom.arguments):
            if variable not in known:
                self.unknowns += 1
                known[variable] = Variable(f"U{self.unknowns}")
        return known

    def _body(self, rule: Horn, values: dict[Variable, Argument]) -> list[int]:
        return [
            *(self._atom(atom.given(values)) for atom in rule.atoms),
            *(-self._atom(atom.given(values)) for atom in rule.negated),
            *(self._test(test.given(values)) for test in rule.tests),
        ]

    def _mention(self, terms: Iterable[Argument]) -> None:
        self.terms.update(dict.fromkeys(terms))

    def _atom(self, atom: Atom) -> int:
        if atom not in self.atoms:
            self.atoms[atom] = next(self.literals)
            self._mention(atom.arguments)
        return self.atoms[atom]

    def _at_most(self, low: Argument, high: Argument) -> int:
        """Return the literal for `low <= high`."""
        if (low, high) not in self.at_most:
            self._mention([low, high])
            pair = [
                self.at_most.setdefault(each, next(self.literals))
                for each in ((low, high), (high, low))
            ]
            self.solver.add_clause(pair)
        return self.at_most[low, high]

    def _equal(self, pairs: Iterable[tuple[Argument, Argument]]) -> list[int]:
        """Return literals that all hold just if the two terms of each pair are equal."""
        return [self._at_most(*way) for a, b in pairs if a != b for way in ((a, b), (b, a))]

    def _test(self, test: Comparison) -> int:
        left, right = test.arguments
        up, down = self._at_most(left, right), self._at_most(right, left)
        if test.relation not in ("=", "!="):
            return {"<=": up, ">=": down, ">": -up, "<": -down}[test.relation]
        both = next(self.literals)
        self.solver.append_formula([[-both, up], [-both, down], [both, -up, -down]])
        return both if test.relation == "=" else -both


def _between(low: Constant | None, high: Constant | None) -> Constant:
    """Return a plain constant between two others. For text it may miss, as a replay shows."""
    if isinstance(low, str):
        return low + "_"
    if high is None or isinstance(high, str):
        return 0 if low is None else int(low // 1) + 1
    if low is None:
        return int(high // 1) - 1
    return int(low // 1) + 1 if low // 1 + 1 < high else canonical_number(low / 2 + high / 2)
