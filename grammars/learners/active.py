"""Learns an automaton by asking a teacher, behind `--method active`.

This is the learner of Kearns and Vazirani (1994), with the binary search of Rivest and Schapire
(1993) and, for brackets, contexts on both sides as in Isberner (2015). A tree of contexts sorts
words into states. All open moves go down the tree together, so that the teacher is asked in
batches.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from ...core.effort import Effort
from ..alphabet import Word
from ..brackets import Brackets
from ..nested import Move, NestedAutomaton

Label = Callable[[Sequence[Word]], Sequence[bool]]
Context = tuple[Word, Word]
Stack = list[tuple[int, int]]
_NO_STATE = -1
_MEAN_WALK = 4


@dataclass(eq=False)
class _Node:
    """Holds a context and a child for each answer to it, or as a leaf a state and its moves in."""

    context: Context | None = None
    children: "list[_Node]" = field(default_factory=list)
    state: int = _NO_STATE
    is_accepting: bool = False
    arrivals: list[tuple[Move, Word]] = field(default_factory=list)


class ActiveLearner:
    """Holds a hypothesis in which every two states are told apart by an answer of the teacher.

    `access` has a word that leads to each state.
    """

    def __init__(self, label: Label, symbols: int, brackets: Brackets, effort: Effort) -> None:
        self._label, self.symbols, self.brackets, self._effort = label, symbols, brackets, effort
        self._plain = [symbol for symbol in range(symbols) if not brackets.step(symbol)]
        self._pairs: list[tuple[int, int]] = []  # the brackets that were seen to close each other
        self._root = _Node((b"", b""), [_Node(), _Node(is_accepting=True)])
        self.access: list[Word] = []
        self._contexts: list[Context] = [(b"", b"")]
        self._leaves: list[_Node] = []
        self._moves: dict[Move, int] = {}
        self._sift(self._new_state(self._root.children[label([b""])[0]], b""))

    def accepts(self, word: Word) -> bool:
        state, stack = self._run(word)
        return state != _NO_STATE and not stack and self._leaves[state].is_accepting

    def automaton(self) -> NestedAutomaton:
        accepting = frozenset(leaf.state for leaf in self._leaves if leaf.is_accepting)
        return NestedAutomaton(self.symbols, self.brackets, accepting, dict(self._moves))

    def refine(self, word: Word, label: bool) -> None:
        """Add states until the hypothesis gives a word its label. Its brackets must match."""
        self._add_pairs(word)
        while self.accepts(word) != label:
            self._effort.check()
            low, high = 0, len(word)
            while high - low > 1:
                middle = (low + high) // 2
                before, state = self._summary(word[:middle])
                is_same = self._label([before + self.access[state] + word[middle:]])[0] == label
                low, high = (middle, high) if is_same else (low, middle)
            before, target = self._summary(word[:high])
            state, stack = self._run(word[:low])
            move = (
                (*stack[-1], state, word[low])
                if word[low] in self.brackets.returns
                else (state, word[low])
            )
            self._split(self._leaves[target], (before, word[high:]), self._word_of(move), label)

    def random_tests(self, rng: Random) -> Iterator[Word]:
        """Yield words that go to a state, walk on at random, and end in a context of the tree."""
        while True:
            word = rng.choice(self.access)
            for _ in range(1 + int(rng.expovariate(1 / _MEAN_WALK))):
                if (at := rng.randrange(len(self._plain) + len(self._pairs) or 1)) < len(
                    self._plain
                ):
                    word += bytes(self._plain[at : at + 1])
                elif self._pairs:
                    (call, closing), other = rng.choice(self._pairs), rng.choice(self.access)
                    outer, inner = rng.choice([(word, other), (other, word)])
                    word = bytes([*outer, call, *inner, closing])
            before, after = rng.choice(self._contexts)
            yield before + word + after

    def _run(self, word: Word) -> tuple[int, Stack]:
        state, stack, moves, (calls, returns) = 0, Stack(), self._moves, self.brackets
        for symbol in word:
            if symbol in calls:
                stack.append((state, symbol))
                state = 0
            elif symbol not in returns:
                state = moves[state, symbol]
            elif (
                not stack
                or (state := moves.get((*stack.pop(), state, symbol), _NO_STATE)) == _NO_STATE
            ):
                return _NO_STATE, stack
        return state, stack

    def _summary(self, prefix: Word) -> tuple[Word, int]:
        """Return a word that opens the same levels as a prefix, and the state in the innermost."""
        state, stack = self._run(prefix)
        return b"".join(self.access[outer] + bytes([call]) for outer, call in stack), state

    def _word_of(self, move: Move) -> Word:
        return b"".join(
            bytes([item]) if at % 2 else self.access[item] for at, item in enumerate(move)
        )

    def _add_pairs(self, word: Word) -> None:
        opened = []
        for symbol in word:
            if symbol in self.brackets.calls:
                opened.append(symbol)
            elif (
                symbol in self.brackets.returns
                and (pair := (opened.pop(), symbol)) not in self._pairs
            ):
                self._pairs.append(pair)
                states = range(len(self.access))
                self._sift(self._from_root((a, pair[0], b, symbol) for a in states for b in states))

    def _split(self, leaf: _Node, context: Context, word: Word, label: bool) -> None:
        """Give a word a state of its own beside a leaf's, from which a context tells it apart."""
        old, new = (
            _Node(None, [], leaf.state, leaf.is_accepting),
            _Node(is_accepting=leaf.is_accepting),
        )
        leaf.context, leaf.children = context, [old, new] if label else [new, old]
        self._leaves[old.state], arrivals, leaf.arrivals = old, leaf.arrivals, []
        self._contexts.append(context)
        self._sift([*((leaf, *arrival) for arrival in arrivals), *self._new_state(new, word)])

    def _new_state(self, leaf: _Node, word: Word) -> list[tuple[_Node, Move, Word]]:
        """Add a state, and return its moves, which have yet to go down the tree."""
        leaf.state = state = len(self.access)
        self.access.append(word)
        self._leaves.append(leaf)
        sides = (
            {side for other in range(state + 1) for side in ((state, other), (other, state))}
            if self._pairs
            else ()
        )
        moves: list[Move] = [(state, symbol) for symbol in self._plain]
        moves += [(a, call, b, closing) for call, closing in self._pairs for a, b in sorted(sides)]
        return self._from_root(moves)

    def _from_root(self, moves: Iterable[Move]) -> list[tuple[_Node, Move, Word]]:
        return [(self._root, move, self._word_of(move)) for move in moves]

    def _sift(self, pending: list[tuple[_Node, Move, Word]]) -> None:
        """Take moves down the tree, one level at a time, to the states that they lead to."""
        while pending:
            self._effort.check()
            answers = self._label([word.join(node.context or ()) for node, _, word in pending])
            asked, pending = pending, []
            for (node, move, word), answer in zip(asked, answers, strict=True):
                child = node.children[answer]
                if child.context:
                    pending.append((child, move, word))
                    continue
                if child.state == _NO_STATE:
                    pending += self._new_state(child, word)
                child.arrivals.append((move, word))
                self._moves[move] = child.state
