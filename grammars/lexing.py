"""Writes terminals out as rules, so that each ends where Lark ends it.

`INT INT` never matches "12", because the first INT demands that no digit follows. The rules carry
such demands along: each is split by the context before it and the context after it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .characters import Characters
from .lark_grammar import LarkGrammar
from .matching import NO_DEMANDS, Demands, History, Matcher, Ways, hold_at_end
from .regexes import DONE, Look, Read

Body = list[Hashable]
"""Items: an int is a terminal, text a literal, a frozenset a choice of classes, a tuple a name."""
Rules = dict[Hashable, list[Body]]


class Context(NamedTuple):
    """Holds what the text so far means for lookbehinds, and what it demands of the rest."""

    history: History
    demands: Demands


class _State(NamedTuple):
    """Holds how far a terminal has come."""

    terminal: int
    ways: Ways
    context: Context


class Lexer:
    """Runs the terminals of some rules in any context. Contexts are numbered from 0, the first."""

    def __init__(self, grammar: LarkGrammar, classes: Sequence[Characters], rules: Rules) -> None:
        self.matcher, self._grammar = Matcher(grammar.regexes, classes), grammar
        self._first = Context(self.matcher.no_history, NO_DEMANDS)
        self._numbers, self.contexts = {self._first: 0}, [self._first]
        self._follow = _following(rules, self._first_symbols(len(classes)))
        self._looks_before_start = any(self._looks_behind(t.start) for t in grammar.terminals)
        self._states: dict[_State, int] = {}
        self._moves: dict[int, tuple[dict[_State, set[int]], set[int]]] = {}

    def is_literal(self, terminal: int) -> bool:
        """Tell whether a terminal picks a text from a list, and what follows never lengthens it."""
        texts = self._grammar.terminals[terminal].texts
        ordered = sorted(texts or ())
        longer = (
            b[len(a)] for at, a in enumerate(ordered) for b in ordered[at + 1 :] if b.startswith(a)
        )
        return texts is not None and self._follow[terminal].isdisjoint(
            map(self.matcher.symbol_of, longer)
        )

    def expand(self, terminal: int, before: int, rules: Rules) -> Iterator[tuple[int, Body]]:
        """Yield each context that a terminal can end in, with a body that leads there."""
        context = self.contexts[before]
        if self.is_literal(terminal):
            for text in self._grammar.terminals[terminal].texts or ():
                after: Context | None = context
                for symbol in map(self.matcher.symbol_of, text):
                    after = after and self._after(after, symbol)
                if after:
                    yield self._ending(terminal, after), [text]
            return
        ways = self.matcher.start(self._grammar.terminals[terminal].start, context.history)
        states = self._explore(_State(terminal, ways, context))
        for end in sorted(set().union(*(self._moves[state][1] for state in states))):
            for state in states:
                moves, ends = self._moves[state]
                bodies: list[Body] = [[]] if end in ends else []
                bodies += ([frozenset(s), ("in", self._states[to], end)] for to, s in moves.items())
                rules["in", state, end] = bodies
                self.matcher.count(len(bodies))
            yield end, [("in", states[0], end)]

    def _explore(self, first: _State) -> list[int]:
        """Return the numbers of the states that one leads to, and record their moves and ends."""
        found, seen = [first], {first}
        for state in found:
            if (number := self._states.setdefault(state, len(self._states))) not in self._moves:
                self._moves[number] = self._moves_of(state), self._ends_of(state)
            found += (new := [to for to in self._moves[number][0] if to not in seen])
            seen.update(new)
        return [self._states[state] for state in found]

    def _moves_of(self, state: _State) -> dict[_State, set[int]]:
        moves = defaultdict(set)
        for symbol in sorted(self.matcher.symbols_read(node for node, _ in state.ways)):
            self.matcher.count(1)
            if after := self._after(state.context, symbol):
                ways = self.matcher.ways_after(state.ways, symbol, after.history)
                moves[_State(state.terminal, ways, after)].add(symbol)
        return moves

    def _ends_of(self, state: _State) -> set[int]:
        history, demands = state.context
        endings = self.matcher.endings(state.ways)
        return {self._ending(state.terminal, Context(history, demands | own)) for own in endings}

    def _after(self, context: Context, symbol: int) -> Context | None:
        history = self.matcher.history_after(context.history, symbol)
        demands = self.matcher.demands_after(context.demands, symbol, history)
        return None if demands is None else Context(history, demands)

    def _ending(self, terminal: int, context: Context) -> int:
        """Return the number of the context after a terminal, without what cannot matter."""

        def is_always_met(demands: Demands) -> bool:
            afters = (
                self._after(Context(context.history, demands), s) for s in self._follow[terminal]
            )
            return hold_at_end(demands) and all(after and not after.demands for after in afters)

        demands = frozenset(d for d in context.demands if not is_always_met(frozenset([d])))
        context = (
            Context(context.history, demands)
            if demands or self._looks_before_start
            else self._first
        )
        if self._numbers.setdefault(context, len(self.contexts)) == len(self.contexts):
            self.contexts.append(context)
        return self._numbers[context]

    def _first_symbols(self, symbols: int) -> list[set[int]]:
        """Return what each terminal may begin with. Anything may follow an empty one."""
        regexes = self._grammar.regexes
        firsts = (regexes.reachable([t.start], reading=False) for t in self._grammar.terminals)
        return [set(range(symbols)) if DONE in f else self.matcher.symbols_read(f) for f in firsts]

    def _looks_behind(self, start: int) -> bool:
        """Tell whether a lookbehind may reach the text before a pattern's start."""
        regexes, layer, seen, depth = self._grammar.regexes, {start}, set[int](), 0
        while layer := regexes.reachable(layer, reading=False) - seen:
            seen |= layer
            nodes = [regexes.nodes[at] for at in layer]
            looks = [node for node in nodes if isinstance(node, Look)]
            if any(
                n.width > depth or (n.end == DONE and self._looks_behind(n.start)) for n in looks
            ):
                return True
            layer, depth = {node.next for node in nodes if isinstance(node, Read)}, depth + 1
        return False


def _following(rules: Rules, first_symbols: Sequence[set[int]]) -> dict[Hashable, set[int]]:
    """Return the symbols that can come next after each terminal and each rule."""
    first: dict[Hashable, set[int]] = defaultdict(set, enumerate(first_symbols))
    follow: dict[Hashable, set[int]] = defaultdict(set)
    nullable, before = set[Hashable](), -1
    while before < (now := len(nullable) + sum(map(len, [*first.values(), *follow.values()]))):
        before = now
        for name, bodies in [*rules.items(), *reversed(rules.items())]:
            for body in bodies:
                start, is_empty = set[int](), True
                for item in reversed(body):
                    follow[item] |= start | follow[name] if is_empty else start
                    start = start | first[item] if item in nullable else first[item]
                    is_empty = is_empty and item in nullable
                first[name] |= start
                nullable.update([name] if is_empty else [])
    return follow


@dataclass(frozen=True)
class _Prefix:
    """Names the first `length` items of a rule's body, with the contexts before and after them."""

    name: Hashable
    body: int
    length: int
    before: int
    now: int

    def moved(self, now: int) -> "_Prefix":
        return _Prefix(self.name, self.body, self.length + 1, self.before, now)


def in_context(rules: Rules, start: Hashable, lexer: Lexer) -> Rules:
    """Return rules for the same texts, in which each terminal is written out."""
    product = _Product(rules, start, lexer).rules
    result: Rules = {}
    for name, bodies in product.items():
        if isinstance(name, _Prefix) and len(bodies) == 1:
            continue
        result[name] = []
        for body in bodies:
            parts = []
            while body and isinstance(body[0], _Prefix) and len(product[body[0]]) == 1:
                parts.append(body[1:])
                body = product[body[0]][0]
            result[name].append([item for part in (body, *reversed(parts)) for item in part])
    return result


class _Product:
    """Holds `rules` that are named by a given rule and the contexts before it and after it.

    They are found as by an Earley parser, with contexts in the place of positions.
    """

    def __init__(self, given: Rules, start: Hashable, lexer: Lexer) -> None:
        self.rules: Rules = defaultdict(list)
        self._given, self._lexer = given, lexer
        self._pending: list[_Prefix] = []
        self._ends: dict[tuple[Hashable, int], list[tuple[int, Body]]] = {}
        self._callers: dict[tuple[Hashable, int], list[_Prefix]] = defaultdict(list)
        ends = self._call(start, 0)
        while self._pending:
            self._advance(self._pending.pop())
        self.rules[start] = [body for end, body in ends if hold_at_end(lexer.contexts[end].demands)]

    def _call(self, name: Hashable, before: int) -> list[tuple[int, Body]]:
        """Begin an item unless that is done. Return the list that gathers its ends and bodies."""
        if (name, before) not in self._ends:
            self._ends[name, before] = []
            if isinstance(name, int):
                self._ends[name, before] += self._lexer.expand(name, before, self.rules)
            for body in range(len(self._given.get(name, ()))):
                self._add(_Prefix(name, body, 0, before, before), [])
        return self._ends[name, before]

    def _advance(self, prefix: _Prefix) -> None:
        name, before, now = prefix.name, prefix.before, prefix.now
        if prefix.length < len(body := self._given[name][prefix.body]):
            self._callers[body[prefix.length], now].append(prefix)
            for end, read in self._call(body[prefix.length], now):
                self._add(prefix.moved(end), [prefix, *read])
            return
        if (whole := (name, before, now)) not in self.rules:
            self._ends[name, before].append((now, [whole]))
            for caller in self._callers[name, before]:
                self._add(caller.moved(now), [caller, whole])
        self.rules[whole].append([prefix])

    def _add(self, prefix: _Prefix, body: Body) -> None:
        self._lexer.matcher.count(5)
        if prefix not in self.rules:
            self._pending.append(prefix)
        self.rules[prefix].append(body)
