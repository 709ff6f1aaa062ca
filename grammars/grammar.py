"""A context-free grammar in plain productions, and the properties that need no parsing."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .alphabet import Alphabet
from .characters import contains

Production = tuple[int, ...]
"""A right-hand side, in which n stands for symbol n of the alphabet and ~n for rule n."""
Draft = Mapping[Hashable, Sequence[Sequence[Hashable]]]
"""Each name's alternatives before numbering. An integer is a symbol, and anything else a name."""


@dataclass(frozen=True)
class Grammar:
    """Holds the productions of each rule of a reduced context-free grammar.

    Rule 0 is the start. Every other rule is reachable, and derives a string that is not empty.
    """

    alphabet: Alphabet
    rules: tuple[tuple[Production, ...], ...]

    @classmethod
    def of(cls, alphabet: Alphabet, draft: Draft, start: Hashable) -> "Grammar":
        """Number a draft's rules from `start`, leaving out those that contribute no symbol."""
        productive = _least_fixpoint(
            draft, lambda body: {item for item in body if not isinstance(item, int)}
        )
        useful = {
            name: [b for b in draft[name] if all(isinstance(i, int) or i in productive for i in b)]
            for name in productive
        }
        single_items = {name: [[item] for body in useful[name] for item in body] for name in useful}
        yields_symbols = _least_fixpoint(
            single_items, lambda body: set() if isinstance(body[0], int) else set(body)
        )
        order, numbers = [start], {start: 0}

        def numbered(item: Hashable) -> int:
            if isinstance(item, int):
                return item
            if numbers.setdefault(item, len(order)) == len(order):
                order.append(item)
            return ~numbers[item]

        rules = []
        for name in order:
            bodies = (
                (i for i in b if isinstance(i, int) or i in yields_symbols)
                for b in useful.get(name, ())
            )
            rules.append(tuple(dict.fromkeys(tuple(map(numbered, body)) for body in bodies)))
        return cls(alphabet, tuple(rules))

    @property
    def is_empty(self) -> bool:
        """Whether the language has no string at all."""
        return not self.rules[0]

    @cached_property
    def nullable(self) -> set[Hashable]:
        """The rules, as ~n, that derive the empty string."""
        return _least_fixpoint({~n: bodies for n, bodies in enumerate(self.rules)}, set)

    @cached_property
    def shortest_length(self) -> float:
        """The length of the shortest string, which is infinite for the empty language."""
        lengths, before = [math.inf] * len(self.rules), None
        while lengths != before:
            before = list(lengths)
            for rule in reversed(range(len(self.rules))):
                sums = (sum(1 if i >= 0 else lengths[~i] for i in b) for b in self.rules[rule])
                lengths[rule] = min(sums, default=math.inf)
        return lengths[0]

    @cached_property
    def call_groups(self) -> list[set[int]]:
        """The largest sets of rules in which each leads to every other."""
        import networkx

        calls = networkx.DiGraph(
            (n, ~i) for n, r in enumerate(self.rules) for b in r for i in b if i < 0
        )
        return list(networkx.strongly_connected_components(calls))

    @cached_property
    def is_self_embedding(self) -> bool:
        """Whether a rule derives itself with symbols on both sides.

        If none does, the language is regular (Chomsky 1959).
        """
        for group in self.call_groups:
            places = [
                (at, len(body) - 1 - at)
                for rule in group
                for body in self.rules[rule]
                for at, item in enumerate(body)
                if item < 0 and ~item in group
            ]
            if any(before for before, _ in places) and any(after for _, after in places):
                return True
        return False

    def with_listed_choices(self) -> "Grammar":
        """Return the grammar with its symbols in the place of each body that only chooses one."""
        units = {~n: bodies for n, bodies in enumerate(self.rules) if {*map(len, bodies)} == {1}}
        needs: Draft = {n: [[b[0] for b in bodies if b[0] < 0]] for n, bodies in units.items()}
        listed: dict[Production, Sequence[Production]] = {}

        def written_out(bodies: Sequence[Production]) -> tuple[Production, ...]:
            return tuple(dict.fromkeys(each for b in bodies for each in listed.get(b, [b])))

        for rule in _in_order_of_fixpoint(needs, set):
            assert isinstance(rule, int)
            listed[rule,] = written_out(units[rule])
        return Grammar(self.alphabet, tuple(map(written_out, self.rules)))

    def by_characters(self, alphabet: Alphabet) -> "Grammar":
        """Return a grammar of the same texts over characters or finer classes, with its spaces."""
        spaces, whole, skipped = self.alphabet.spaces, ("whole",), ("skipped",)
        spelled: list[list[Hashable]]
        spelled = [[skipped, *(alphabet.word(s) or b"")] for s in self.alphabet.symbols]
        draft: dict[Hashable, list[list[Hashable]]] = {}
        for symbol, characters in enumerate(self.alphabet.classes):
            parts = [at for at, part in enumerate(alphabet.symbols) if contains(characters, part)]
            if len(parts) > 1:
                spelled[symbol], draft["class", symbol] = [("class", symbol)], [[p] for p in parts]
        draft |= {
            (rule,): [[p for i in b for p in (spelled[i] if i >= 0 else [(~i,)])] for b in bodies]
            for rule, bodies in enumerate(self.rules)
        }
        draft[skipped] = [[], *([*(alphabet.word(space) or b""), skipped] for space in spaces)]
        draft[whole] = [[(0,), skipped]]
        return Grammar.of(alphabet, draft, whole)

    def over(self, alphabet: Alphabet) -> "Grammar":
        """Return a grammar of the same texts in `alphabet`, which must spell every symbol."""
        words = [alphabet.word(symbol) or b"" for symbol in self.alphabet.symbols]
        rules = tuple(
            tuple(tuple(p for i in body for p in (words[i] if i >= 0 else [i])) for body in bodies)
            for bodies in self.rules
        )
        return Grammar(alphabet, rules)


def _least_fixpoint(
    draft: Draft, needs: Callable[[Sequence[Hashable]], Iterable[Hashable]]
) -> set[Hashable]:
    """Return the least set of names that each have an alternative whose `needs` are in the set."""
    return set(_in_order_of_fixpoint(draft, needs))


def _in_order_of_fixpoint(
    draft: Draft, needs: Callable[[Sequence[Hashable]], Iterable[Hashable]]
) -> Iterable[Hashable]:
    """Return the names of that set, each after those that it needs. It takes linear time."""
    waiting: defaultdict[Hashable, list[tuple[Hashable, set[Hashable]]]] = defaultdict(list)
    ready, found = [], dict[Hashable, None]()
    for name, bodies in draft.items():
        for body in bodies:
            missing = set(needs(body))
            if not missing:
                ready.append(name)
            for item in missing:
                waiting[item].append((name, missing))
    while ready:
        found[item := ready.pop()] = None
        for name, missing in waiting.pop(item, ()):
            missing.discard(item)
            if not missing:
                ready.append(name)
    return found
