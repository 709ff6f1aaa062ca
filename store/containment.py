"""Proves that one program gives all the answers of another, stratum by stratum.

A stratum's predicates are the least that are closed under its rules. So they are contained in the
other side's if those are closed under the same rules. That is uniform containment (Sagiv 1988),
here with what was proved of the lower strata as lemmas. It misses what needs a stronger induction.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, permutations

from ..core.effort import Effort
from .clauses import Clause
from .entailment import Theory, entails
from .horn import COMMUTATIVITY, Horn, as_horn, canonical, renamed
from .premises import Atom
from .program import Program
from .strata import components, dependencies, needed_for
from .terms import Variable

_MOST_PAIRINGS = 24
_MOST_STATED = 50


class Containment:
    """Holds the rules of two programs under separate names, and what is proved of them so far.

    A predicate p is `0 p` on the first side, `1 p` on the second, and `given p` as an input.
    `near_misses` collects the sets of facts on which a proof failed.
    """

    def __init__(
        self,
        programs: Sequence[Program],
        inputs: Collection[str],
        arities: Mapping[str, int],
        effort: Effort,
    ) -> None:
        self.effort, self.inputs, self.arities = effort, inputs, arities
        self.rules: dict[str, list[Clause]] = {}
        self.equal_to: dict[str, str] = {}
        self.contained: set[tuple[str, str]] = set()
        self.near_misses: list[list[Atom]] = []
        stated = [set(program.stated()) for program in programs]
        # Many facts that both sides state may count as given, which only makes the claim stronger.
        common = {fact for fact in stated[0] & stated[1] if fact.predicate in inputs}
        common = common if len(common) > _MOST_STATED else set()
        for side, program in enumerate(programs):
            facts = map(Clause, sorted(stated[side] - common, key=str))
            self._add_side(side, [*program.clauses, *facts])
        graph = dependencies(clause for clauses in self.rules.values() for clause in clauses)
        self.groups = [group for group in components(graph) if group[0] in self.rules]
        self.recursive = {p for g in self.groups for p in g if len(g) > 1 or p in graph[p]}

    def proves(self, outputs: Collection[str], *, both_ways: bool) -> bool:
        """Tell whether the second side is shown to give all answers of the first, or the same."""
        firsts = [group for group in self.groups if group[0].startswith("0")]
        by_rules: dict[object, list[str]] = {}
        for group in firsts:  # a side may define the same thing twice
            self._merge_with(by_rules.setdefault(self._signature(group), group), group)
        for group in (group for group in self.groups if group[0].startswith("1")):
            if same := by_rules.get(self._signature(group)):
                self._merge_with(same, group)
            self._compare(group, firsts)
        for group in firsts:
            self._try_to_contain(group, ["1" + name[1:] for name in group])
        ways = [(0, 1), (1, 0)] if both_ways else [(0, 1)]
        return all(self._is_within(f"{a} {p}", f"{b} {p}") for p in outputs for a, b in ways)

    def _add_side(self, side: int, clauses: Sequence[Clause]) -> None:
        defined = {clause.head.predicate for clause in clauses}
        for name, arity in self.arities.items():
            self.rules[f"{side} {name}"] = []
            if name in self.inputs and name in defined:
                self.rules[f"{side} {name}"].append(
                    _inclusion(f"given {name}", f"{side} {name}", arity)
                )
            elif name in self.inputs:
                self.equal_to[f"{side} {name}"] = f"given {name}"
                del self.rules[f"{side} {name}"]
        for clause in clauses:
            own = renamed(clause, lambda name: f"{side} {name}")
            self.rules[own.head.predicate].append(own)

    def _name(self, predicate: str) -> str:
        """Return the one name for all the predicates that are proved equal to this one."""
        while predicate in self.equal_to:
            predicate = self.equal_to[predicate]
        return predicate

    def _arity(self, predicate: str) -> int:
        return self.arities[predicate.partition(" ")[2]]

    def _is_within(self, smaller: str, larger: str) -> bool:
        pair = self._name(smaller), self._name(larger)
        lemmas = ((self._name(one), self._name(other)) for one, other in self.contained)
        return pair[0] == pair[1] or self.rules.get(smaller) == [] or pair in lemmas

    def _signature(self, group: Sequence[str]) -> object:
        """Return a value that two groups share only if their rules are the same but for names."""
        places = {name: f"own {at}" for at, name in enumerate(sorted(group))}
        rules = (
            renamed(c, lambda p: places.get(p) or self._name(p))
            for p in group
            for c in self.rules[p]
        )
        return tuple(map(self._arity, sorted(group))), frozenset(map(canonical, rules))

    def _merge_with(self, kept: Sequence[str], merged: Sequence[str]) -> None:
        for one, other in zip(sorted(kept), sorted(merged), strict=True):
            self._merge(one, other)

    def _merge(self, kept: str, merged: str) -> None:
        if self._name(kept) != self._name(merged):
            self.equal_to[self._name(merged)] = self._name(kept)

    def _compare(self, group: Sequence[str], firsts: Sequence[Sequence[str]]) -> None:
        """Compare a group of the second side with the predicates that it may correspond to."""
        for others in self._partners(group, firsts):
            self._try_to_contain(group, others)
            partner_of = dict(zip(others, group, strict=True))
            for first in (first for first in firsts if partner_of.keys() >= set(first)):
                self._try_to_contain(first, [partner_of[name] for name in first])
            if all(self._is_within(*p) and self._is_within(*p[::-1]) for p in partner_of.items()):
                for other, name in partner_of.items():
                    self._merge(other, name)
                return

    def _partners(
        self, group: Sequence[str], firsts: Sequence[Sequence[str]]
    ) -> Iterator[Sequence[str]]:
        """Yield the same names on the first side or, for recursive helpers, its helpers."""
        namesakes = ["0" + name[1:] for name in group]
        if all(self.rules.get(name) for name in namesakes):
            yield namesakes
        elif group[0] in self.recursive:
            alike = (
                first for first in firsts if len(first) == len(group) and first[0] in self.recursive
            )
            orders = (
                order for first in alike for order in islice(permutations(first), _MOST_PAIRINGS)
            )
            arities = list(map(self._arity, group))
            yield from islice(
                (o for o in orders if list(map(self._arity, o)) == arities), _MOST_PAIRINGS
            )

    def _try_to_contain(self, group: Sequence[str], others: Sequence[str]) -> None:
        """Record that each predicate of a group lies within its partner, if that can be proved."""
        partner = dict(zip(group, others, strict=True))
        if all(self._is_within(*pair) for pair in partner.items()):
            return
        if all(self.rules.get(name) for name in others) and self._is_closed(partner):
            self.contained.update(partner.items())

    def _is_closed(self, partner: Mapping[str, str]) -> bool:
        """Tell whether the partners are closed under the rules of their predicates."""
        theirs = (renamed(c, self._name) for name in partner.values() for c in self.rules[name])
        known = set(map(canonical, theirs))
        ours = (c for name in partner for c in self.rules[name])
        goals = [renamed(clause, lambda p: self._name(partner.get(p, p))) for clause in ours]
        for goal in (goal for goal in goals if canonical(goal) not in known):
            rule, *helpers = as_horn(goal)
            outcome = entails(self._theory(goal, helpers), rule, self.effort)
            if not outcome.follows:
                given = (a for a in outcome.facts if a.predicate.startswith("given "))
                self.near_misses.append([Atom(a.predicate[6:], a.arguments) for a in given])
                return False
        return True

    def _theory(self, goal: Clause, helpers: Sequence[Horn]) -> Theory:
        """Return the rules and the lemmas that bear on a goal, under their merged names."""
        lemmas = [_inclusion(*pair, self._arity(pair[0])) for pair in sorted(self.contained)]
        own = {name: [renamed(c, self._name) for c in rules] for name, rules in self.rules.items()}
        everything = [
            *(c for rules in own.values() for c in rules),
            *(renamed(c, self._name) for c in lemmas),
        ]
        used = set(needed_for([atom.predicate for atom in (goal.head, *goal.atoms)], everything))
        rules = dict.fromkeys([*helpers, *(h for c in everything if c in used for h in as_horn(c))])
        definitions: dict[str, list[Horn]] = {}
        for rule in (rule for rule in rules if rule.head.predicate.startswith("some ")):
            definitions[rule.head.predicate] = [rule]
        for name in (
            name for name in own if self._name(name) == name and used.issuperset(own[name])
        ):
            definitions[name] = [next(as_horn(clause)) for clause in own[name]]
        return Theory([*rules, *COMMUTATIVITY], definitions, frozenset(self.recursive))


def lacks_answers(
    program: Program,
    outputs: Collection[str],
    inputs: Collection[str],
    arities: Mapping[str, int],
    effort: Effort,
) -> tuple[bool, list[list[Atom]]]:
    """Try to prove that a program gives no answer. Also return facts on which it may give one.

    Only what is empty lies within predicates that may hold anything.
    """
    rules = tuple(needed_for(outputs, program.clauses))
    anything = {f"#any {name}": arities[name] for name in outputs}
    copies = tuple(_inclusion(f"#any {name}", name, arities[name]) for name in outputs)
    sides = [Program(rules, program.facts), Program(copies)]
    prover = Containment(sides, [*inputs, *anything], {**arities, **anything}, effort)
    is_empty = set(outputs).isdisjoint(inputs) and prover.proves(outputs, both_ways=False)
    misses = [[a for a in facts if a.predicate in arities] for facts in prover.near_misses]
    return is_empty, misses


def _inclusion(smaller: str, larger: str, arity: int) -> Clause:
    arguments = tuple(Variable(f"V{at}") for at in range(arity))
    return Clause(Atom(larger, arguments), (Atom(smaller, arguments),))
