"""An Earley recognizer whose columns are the states of a deterministic automaton, built on demand.

An item does not point at the column where its rule began, but at a context: the items that go on
once that rule is complete. Equal contexts are one context, and a call in last place passes its own
on. So prefixes with the same future mostly share a state, and a plainly regular grammar has only
finitely many.
"""

from collections import defaultdict
from collections.abc import Iterable

from .alphabet import Word
from .grammar import Grammar

Item = tuple[int, int]
"""A place in a production, and a context. A context ~n is rule n, called in this very column."""
Calls = dict[int, set[Item]]

DEAD = 0


class Recognizer:
    """`work` counts the items visited so far."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.work = grammar, 0
        self._end_mark = len(grammar.alphabet)
        self._after: list[int | None] = [~0, self._end_mark, None]  # by place
        self._beginnings: dict[int, list[Item]] = defaultdict(list)
        for rule, bodies in enumerate(grammar.rules):
            for body in bodies:
                self._beginnings[~rule].append((len(self._after), ~rule))
                self._after += [*body, None]
        self._contexts: dict[object, int] = {None: 0}
        self._returns: dict[int, frozenset[Item]] = {}
        self._states: dict[frozenset[Item], int] = {frozenset(): DEAD}
        # By state and symbol: the next state, or the items to build it from.
        self._moves: list[dict[int, list[Item] | int]] = [{}]
        self.start = self._state([(0, 0)])

    def step(self, state: int, symbol: int) -> int:
        move = self._moves[state].get(symbol, DEAD)
        if not isinstance(move, int):
            move = self._moves[state][symbol] = self._state(move)
        return move

    def is_final(self, state: int) -> bool:
        return self._end_mark in self._moves[state]

    def accepts(self, word: Word) -> bool:
        state = self.start
        for symbol in word:
            state = self.step(state, symbol)
        return self.is_final(state)

    def _state(self, kernel: list[Item]) -> int:
        scans, calls = self._column(kernel)
        context_of = self._settled(calls)
        items = frozenset((place, context_of.get(context, context)) for place, context in scans)
        if items not in self._states:
            self._states[items], moves = len(self._moves), defaultdict(list)
            for place, context in items:
                moves[self._after[place]].append((place + 1, context))
            self._moves.append(dict(moves))  # type: ignore[arg-type]
        return self._states[items]

    def _column(self, kernel: Iterable[Item]) -> tuple[list[Item], Calls]:
        """The items that wait for a symbol, and for each rule called here, where it returns to."""
        seen, todo, scans, nullable = set(), list(kernel), [], self.grammar.nullable
        calls: Calls = {}
        while todo:
            self.work += 1
            place, context = item = todo.pop()
            if item in seen:
                continue
            seen.add(item)
            if (symbol := self._after[place]) is None:
                todo += self._returns.get(context, ())
            elif symbol >= 0:
                scans.append(item)
            else:
                if symbol not in calls:
                    todo += self._beginnings[symbol]
                calls.setdefault(symbol, set()).add((place + 1, context))
                if symbol in nullable:
                    todo.append((place + 1, context))
        return scans, calls

    def _settled(self, calls: Calls) -> dict[int, int]:
        """A lasting context for each call. Left recursion makes them refer to each other."""
        returns = {rule: self._past_last_places(rule, calls) for rule in calls}
        context_of = {}
        for rule, items in returns.items():
            involved, todo = {}, [items]
            while todo:
                for _, context in todo.pop():
                    if context < 0 and context not in involved:
                        involved[context] = returns[context]
                        todo.append(returns[context])
            self.work += len(involved) + len(items)
            key = items, frozenset(involved.items())
            context_of[rule] = self._contexts.setdefault(key, len(self._contexts))
        for rule, number in context_of.items():
            if number not in self._returns:
                self._returns[number] = frozenset(
                    (p, context_of.get(c, c)) for p, c in returns[rule]
                )
        return context_of

    def _past_last_places(self, rule: int, calls: Calls) -> frozenset[Item]:
        items: set[Item] = set()
        callers, todo = {rule}, [rule]
        while todo:
            for place, context in calls[todo.pop()]:
                if self._after[place] is not None:
                    items.add((place, context))
                elif context >= 0:
                    items |= self._returns[context]
                elif context not in callers:
                    callers.add(context)
                    todo.append(context)
        self.work += len(callers)
        return frozenset(items)
