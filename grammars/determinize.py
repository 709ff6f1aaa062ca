"""Builds the deterministic automaton of grammars that are regular or visibly pushdown.

A state stands for all that the grammars can make of a word with matched brackets. Between two
brackets, only the rules that derive the whole word matter, so each such pair is one more letter.
States are found in the order of their shortest words.
"""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from random import Random

from ..core.effort import Effort
from .alphabet import Word
from .brackets import Brackets, find_brackets
from .flattening import Flattening, NotNested
from .grammar import Draft, Grammar
from .nested import Move, NestedAutomaton
from .recognizer import DEAD, Recognizer
from .rule_brackets import brackets_of_rules
from .sampling import Sampler

Subset = frozenset[int]
Letter = frozenset[int]  # the symbols of the flat grammar that some word stands for

_SAMPLES, _SAMPLE_LENGTH = 150, 24  # on top of the shortest length
_FEW_BRACKETS = 3
_WORK = 30_000_000


class Determinizer:
    """Explores the states of some grammars together.

    `is_complete` says whether `explore` has found them all. Grammars that disagree on which
    brackets of a word nest differ here, even if both accept it.
    """

    def __init__(self, grammars: Sequence[Grammar], brackets: Brackets) -> None:
        flat, self._alphabet = Flattening(grammars, brackets), grammars[0].alphabet
        self._brackets, self._pairs, self._inert = brackets, flat.pairs, flat.inert
        self._starts: list[Hashable] = [(side, 0) for side in range(len(grammars))]
        # A mark after each rule shows which rules derive the word so far.
        roots = dict.fromkeys([*self._starts, *(inside for _, inside, _ in flat.pairs)])
        first_mark = 1 + max([len(self._alphabet), *flat.pairs.values(), *flat.inert.values()])
        self._marks = dict(zip(roots, count(first_mark)))
        draft: Draft = {**flat.rules, "roots": list(self._marks.items())}
        self._recognizer = Recognizer(Grammar.of(self._alphabet, draft, "roots"))
        self.is_sure_to_end = not self._recognizer.grammar.is_self_embedding
        self._words: dict[Subset, Word] = {}
        self._letters: dict[Letter, Word] = {}
        self._steps: dict[tuple[Subset, Letter], Subset] = {}
        self._queue: list[tuple[int, Word, Subset]] = [
            (0, b"", frozenset([self._recognizer.start]))
        ]
        self.is_complete = False

    def explore(self, effort: Effort) -> Iterator[tuple[Word, list[bool]]]:
        """Yield the shortest word of each state, with whether each grammar accepts it."""
        for symbol in range(len(self._alphabet)):
            if not self._brackets.step(symbol):
                self._letters[frozenset([symbol])] = bytes([symbol])
        self._letters |= {frozenset([new]): bytes([old]) for old, new in self._inert.items()}
        while self._queue:
            if self._recognizer.work > _WORK or effort.must_stop():
                return
            _, word, state = heapq.heappop(self._queue)
            if state in self._words:
                continue
            self._words[state] = word
            yield word, [self._derives(state, start) for start in self._starts]
            for letter in self._letters:
                self._step(state, letter)
            for (call, closing), letter in self._enclosed(state).items():
                if letter not in self._letters:
                    self._letters[letter] = bytes([call, *word, closing])
                    for earlier in self._words:
                        self._step(earlier, letter)
        self.is_complete = True

    def automaton(self) -> NestedAutomaton | None:
        """Return the automaton of the first grammar, once all states are found.

        There is none if some state cannot tell whether a bracket nests.
        """
        number = {state: at for at, state in enumerate(self._words)}
        labels: dict[Letter, list[tuple[int, ...]]] = {letter: [] for letter in self._letters}
        for letter, word in self._letters.items():
            labels[letter] += [tuple(word)] if len(word) == 1 else []
        for state, at in number.items():
            for (call, closing), letter in self._enclosed(state).items():
                labels[letter].append((call, at, closing))
        moves: dict[Move, int] = {
            (number[state], *label): number[target]
            for (state, letter), target in self._steps.items()
            for label in labels[letter]
        }
        nesting = {pair for move in moves if len(move) > 2 for pair in (move[:2], move[2:])}
        if not nesting.isdisjoint(moves):
            return None
        accepting = frozenset(number[s] for s in number if self._derives(s, self._starts[0]))
        return NestedAutomaton(len(self._alphabet), self._brackets, accepting, moves)

    def _derives(self, state: Subset, name: Hashable) -> bool:
        return any(self._marks[name] in self._recognizer.symbols_after(each) for each in state)

    def _enclosed(self, state: Subset) -> dict[tuple[int, int], Letter]:
        """Return the letter that a state's word becomes between each two brackets."""
        letters: dict[tuple[int, int], Letter] = {}
        for (call, inside, closing), symbol in self._pairs.items():
            if self._derives(state, inside):
                letters[call, closing] = letters.get((call, closing), frozenset()) | {symbol}
        return letters

    def _step(self, state: Subset, letter: Letter) -> None:
        self._recognizer.work += len(state) * len(letter)
        target = frozenset(self._recognizer.step(s, symbol) for s in state for symbol in letter) - {
            DEAD
        }
        if target:
            self._steps[state, letter] = target
            if target not in self._words:
                word = self._words[state] + self._letters[letter]
                heapq.heappush(self._queue, (len(word), word, target))


def determinizers(grammars: Sequence[Grammar]) -> Iterator[Determinizer]:
    """Yield a determinizer for each guess at brackets that the grammars can be written with."""
    tried, grammars = set(), [grammar.with_listed_choices() for grammar in grammars]
    for brackets in _guesses(grammars):
        if brackets not in tried:
            tried.add(brackets)
            with suppress(NotNested):
                found = Determinizer(grammars, brackets)
                if found.is_sure_to_end:
                    yield found


def _guesses(grammars: Sequence[Grammar]) -> Iterator[Brackets]:
    """Yield the brackets that samples suggest, and then those that the rules do."""
    if not any(grammar.is_self_embedding for grammar in grammars):
        yield Brackets()
        return
    skeletons = list(map(_without_large_choices, grammars))
    for sides in (skeletons, grammars) if skeletons != list(grammars) else (grammars,):
        samplers = (
            Sampler(g, int(min(g.shortest_length, 100)) + _SAMPLE_LENGTH, Random(0)) for g in sides
        )
        words = [word for sampler in samplers for word in islice(sampler.positives(), _SAMPLES)]
        for depth in (2, 1):
            yield find_brackets(words, len(grammars[0].alphabet), least_depth=depth)
        yield brackets_of_rules(sides)


def _without_large_choices(grammar: Grammar) -> Grammar:
    """Leave out each choice among many symbols, since it may hold brackets by chance."""
    draft: dict[Hashable, list[list[Hashable]]] = {}
    for rule, bodies in enumerate(grammar.rules):
        rests = Counter(body[1:] for body in bodies if body and body[0] >= 0)
        kept = (b[1:] if b and b[0] >= 0 and rests[b[1:]] > _FEW_BRACKETS else b for b in bodies)
        draft[rule,] = [[item if item >= 0 else (~item,) for item in body] for body in kept]
    return Grammar.of(grammar.alphabet, draft, (0,))


def automaton_of(grammar: Grammar, effort: Effort) -> NestedAutomaton | None:
    """Return the deterministic automaton of a grammar, or None if none is found."""
    for determinizer in determinizers([grammar]):
        for _ in determinizer.explore(effort):
            pass
        if determinizer.is_complete:
            return determinizer.automaton()
    return None
