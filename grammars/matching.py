"""Makes each terminal end where Lark's default parser ends it: at its first regular match.

A regular expression tries its alternatives in order and repeats greedily, so `INT INT` never
matches "12". Its ways to go on are kept in that order, as in Pike's matcher. A terminal may stop
only if no way that it prefers matches later, and the rules carry those ways along to rule that out.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass

from ..core.errors import GrammarError

Body = list[Hashable]  # text is a literal, and a tuple a name
Rules = dict[Hashable, list[Body]]
Way = tuple[Hashable, ...]
"""What a terminal has yet to match. It is empty once the terminal has matched."""
Ways = tuple[Way, ...]
Barred = frozenset[Way]
"""The ways of earlier terminals, none of which the following text may complete."""

_MOST_WORK = 2_000_000


@dataclass(frozen=True)
class _Stop:
    """Marks the end of a terminal, with the ways that it would rather have gone on."""

    preferred: Barred


@dataclass(frozen=True)
class _Prefix:
    """Names the part of a rule that leaves `rest`, with the ways barred before it and now."""

    name: Hashable
    rest: Way
    before: Barred
    now: Barred

    def moved(self, now: Barred) -> "_Prefix":
        return _Prefix(self.name, self.rest[1:], self.before, now)


def with_first_matches(
    rules: Mapping[Hashable, list[Body]], start: Hashable, in_terminals: Collection[Hashable]
) -> Rules | None:
    """Return rules whose terminals end as in Lark, or None if the given ones already do."""
    matcher = _Matcher(rules)
    marked = matcher.marked(start, in_terminals)
    if not matcher.has_dropped and not matcher.has_choice:
        return None
    product = _Product(marked, start, matcher)
    return _inlined(product.rules) if matcher.has_dropped else None


def _inlined(rules: Rules) -> Rules:
    """Write out each prefix that stands first in a body and has only one alternative."""
    result: Rules = {}
    for name, bodies in rules.items():
        result[name] = []
        for body in bodies:
            while body and isinstance(body[0], _Prefix) and len(rules[body[0]]) == 1:
                body = rules[body[0]][0] + body[1:]
            result[name].append(body)
    return result


class _Matcher:
    """Runs the terminals of some rules on characters.

    `has_choice` says whether a terminal could go on after a match, and `has_dropped` whether a
    reading that the plain rules allow was ruled out.
    """

    def __init__(self, rules: Mapping[Hashable, list[Body]]) -> None:
        self._rules, self._work = dict(rules), 0
        self.has_choice = self.has_dropped = False

    def marked(self, start: Hashable, in_terminals: Collection[Hashable]) -> Rules:
        """Return the rules with each terminal as an automaton that ends in a `_Stop`."""
        rules: Rules = {}
        pending = [start]
        states: dict[Hashable, Ways] = {}
        while pending:
            if (name := pending.pop()) in rules or isinstance(name, str | _Stop):
                continue
            if name in states:
                rules[name] = self._moves(states[name], states)
            elif name in in_terminals:
                rules[name] = self._moves(self._ordered([(name,)]), states)
            else:
                rules[name] = self._rules[name]
            pending += (item for body in rules[name] for item in body)
        return rules

    def after(self, barred: Barred, item: str | _Stop) -> Barred | None:
        """Return the ways that are barred after an item, or None if it completes one."""
        if isinstance(item, _Stop):
            return barred | item.preferred
        for character in item:
            barred = frozenset(self._ordered(w[1:] for w in barred if w[0] == character))
            if () in barred:
                self.has_dropped = True
                return None
        return barred

    def count(self, work: int) -> None:
        """Add to the work done, and raise GrammarError past the limit."""
        self._work += work
        if self._work > _MOST_WORK:
            raise GrammarError("the terminals can end in too many ways; write some as rules")

    def _moves(self, ways: Ways, states: dict[Hashable, Ways]) -> list[Body]:
        """Return the alternatives of one state of a terminal. Add the next ones to `states`."""
        bodies: list[Body] = []
        if () in ways:
            self.has_dropped |= ways[-1] != ()
            ways = ways[: ways.index(())]
            self.has_choice |= bool(ways)
            bodies.append([_Stop(frozenset(ways))])
        rests, alike = defaultdict(list), defaultdict(list)
        for character, *rest in ways:
            rests[character].append(tuple(rest))
        for character, each in rests.items():
            alike[tuple(each)].append(character)
        for following, characters in alike.items():
            states[name := ("match", following)] = self._ordered(following)
            self._rules[one_of := ("one of", *characters)] = [[each] for each in characters]
            bodies.append([one_of, name])
        return bodies

    def _ordered(self, ways: Iterable[Way]) -> Ways:
        """Expand ways until each is empty or begins with a character, the preferred ones first."""
        pending, seen, found = list(ways)[::-1], set(), []
        while pending:
            self.count(1 + len(way := pending.pop()) // 10)
            if way in seen:
                continue
            seen.add(way)
            if way and not isinstance(way[0], str):
                pending += ((*body, *way[1:]) for body in reversed(self._rules[way[0]]))
            elif way and isinstance(way[0], str) and len(way[0]) != 1:
                pending.append((*way[0], *way[1:]))
            else:
                found.append(way)
        return tuple(found)


class _Product:
    """Holds `rules` named by a marked rule and the ways barred before it and after it.

    They are found as by an Earley parser, with barred ways in the place of positions.
    """

    def __init__(self, marked: Rules, start: Hashable, matcher: _Matcher) -> None:
        self.rules: Rules = defaultdict(list)
        self._marked, self._matcher = marked, matcher
        self._pending: list[_Prefix] = []
        self._ends: dict[tuple[Hashable, Barred], list[Barred]] = {}
        self._callers: dict[tuple[Hashable, Barred], list[_Prefix]] = defaultdict(list)
        ends = self._call(start, frozenset())
        while self._pending:
            self._advance(self._pending.pop())
        self.rules[start] = [[(start, frozenset(), end)] for end in ends]

    def _call(self, name: Hashable, before: Barred) -> list[Barred]:
        """Begin a rule unless that is done, and return the list that gathers its ends."""
        if (name, before) not in self._ends:
            self._ends[name, before] = []
            for body in self._marked[name]:
                self._add(_Prefix(name, tuple(body), before, before), [])
        return self._ends[name, before]

    def _advance(self, prefix: _Prefix) -> None:
        name, before, now = prefix.name, prefix.before, prefix.now
        if not prefix.rest:
            self.rules[name, before, now].append([prefix])
            self._ends[name, before].append(now)
            for caller in self._callers[name, before]:
                self._add(caller.moved(now), [caller, (name, before, now)])
        elif isinstance(item := prefix.rest[0], str | _Stop):
            if (after := self._matcher.after(now, item)) is not None:
                read = [item] if isinstance(item, str) else []
                self._add(prefix.moved(after), [prefix, *read])
        else:
            self._callers[item, now].append(prefix)
            for end in self._call(item, now):
                self._add(prefix.moved(end), [prefix, (item, now, end)])

    def _add(self, prefix: _Prefix, body: Body) -> None:
        self._matcher.count(5)
        if prefix not in self.rules:
            self._pending.append(prefix)
        self.rules[prefix].append(body)
