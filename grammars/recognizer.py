"""An Earley recognizer whose columns are the states of a deterministic automaton, built on demand.

An item does not point at the column where its rule began, but at a context: the items that continue
once that rule is complete. Equal contexts are shared, and a tail call passes its own context on. So
prefixes with the same continuations mostly share a state, and a grammar that is not self-embedding
has only finitely many states.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable

from .grammar import Grammar

Item = tuple[int, int]
"""A position in a production, and a context. The context ~n is a call of rule n in this column."""
Calls = dict[int, set[Item]]
"""For each rule that a column predicts, the items that continue when it is complete."""

_END_MARK = sys.maxsize
_COMPLETE = 2  # a position at the end of a production
DEAD = 0
"""The state after a prefix that no string of the language has."""


class Recognizer:
    """Tests strings against a grammar, one symbol at a time.

    `start` is the state before any symbol, and `work` counts the items visited so far.
    """

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.work = grammar, 0
        self._after: list[int | None] = [~0, _END_MARK, None]  # the item at each position
        self._predictions: dict[int, list[Item]] = defaultdict(list)
        for rule, bodies in enumerate(grammar.rules):
            for body in bodies:
                self._predictions[~rule].append((len(self._after), ~rule))
                self._after += [*body, None]
        self._contexts: dict[object, int] = {None: 0}
        self._returns: dict[int, frozenset[Item]] = {}
        self._by_kernel: dict[frozenset[Item], int] = {}
        self._states: dict[frozenset[Item], int] = {frozenset(): DEAD}
        # By state and symbol: the next state, or the items to build it from.
        self._moves: list[dict[int, list[Item] | int]] = [{}]
        self.start = self._state([(0, 0)])

    def step(self, state: int, symbol: int) -> int:
        """Return the state that follows `state` on `symbol`."""
        move = self._moves[state].get(symbol, DEAD)
        if not isinstance(move, int):
            if (kernel := frozenset(map(self._as_call, move))) not in self._by_kernel:
                self._by_kernel[kernel] = self._state(move)
            move = self._moves[state][symbol] = self._by_kernel[kernel]
        return move

    def is_final(self, state: int) -> bool:
        """Return whether the prefixes that lead to `state` are in the language."""
        return _END_MARK in self._moves[state]

    def symbols_after(self, state: int) -> Collection[int]:
        """Return the symbols with which the prefixes that lead to `state` can go on."""
        return self._moves[state].keys()

    def accepts_text(self, text: str) -> bool:
        """Tell whether any reading of a text as symbols and ignored spaces is accepted."""
        states: dict[int, set[int]] = defaultdict(set, {0: {self.start}})
        for at, character in enumerate(text := self.grammar.alphabet.normal(text)):
            live = states.pop(at, set()) - {DEAD}
            if character in self.grammar.alphabet.spaces:
                states[at + 1] |= live
            for symbol, end in self.grammar.alphabet.symbols_at(text, at) if live else ():
                states[end].update(self.step(state, symbol) for state in live)
        return any(map(self.is_final, states[len(text)]))

    def accepts(self, word: Iterable[int]) -> bool:
        state = self.start
        for symbol in word:
            state = self.step(state, symbol)
        return self.is_final(state)

    def _as_call(self, item: Item) -> Item:
        """Return one item for all that are complete, or only call the same rule at their end."""
        position, context = item
        if (rule := self._after[position]) is None:
            return _COMPLETE, context
        return (rule, context) if rule and rule < 0 and self._after[position + 1] is None else item

    def _state(self, kernel: list[Item]) -> int:
        """Return the number of the state whose column grows from these items."""
        scans, calls = self._column(kernel)
        context_of = self._intern_contexts(calls)
        items = frozenset(
            (position, context_of.get(context, context)) for position, context in scans
        )
        if items not in self._states:
            self._states[items], moves = len(self._moves), defaultdict(list)
            for position, context in items:
                moves[self._after[position]].append((position + 1, context))
            self._moves.append(dict(moves))  # type: ignore[arg-type]
        return self._states[items]

    def _column(self, kernel: Iterable[Item]) -> tuple[list[Item], Calls]:
        """Predict and complete from `kernel`. Return the items awaiting a symbol, and the calls."""
        seen, todo, scans, nullable = set(), list(kernel), [], self.grammar.nullable
        calls: Calls = {}
        while todo:
            self.work += 1
            position, context = item = todo.pop()
            if item in seen:
                continue
            seen.add(item)
            if (symbol := self._after[position]) is None:
                todo += self._returns.get(context, ())
            elif symbol >= 0:
                scans.append(item)
            else:
                if symbol not in calls:
                    todo += self._predictions[symbol]
                calls.setdefault(symbol, set()).add((position + 1, context))
                if symbol in nullable:
                    todo.append((position + 1, context))
        return scans, calls

    def _intern_contexts(self, calls: Calls) -> dict[int, int]:
        """Return the shared context of each call. Under left recursion they refer to each other."""
        returns = {rule: self._continuations(rule, calls) for rule in calls}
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

    def _continuations(self, rule: int, calls: Calls) -> frozenset[Item]:
        """Return the items that continue once `rule` is complete, looking through tail calls."""
        items: set[Item] = set()
        callers, todo = {rule}, [rule]
        while todo:
            for position, context in calls[todo.pop()]:
                if self._after[position] is not None:
                    items.add((position, context))
                elif context >= 0:
                    items |= self._returns[context]
                elif context not in callers:
                    callers.add(context)
                    todo.append(context)
        self.work += len(callers)
        return frozenset(items)
