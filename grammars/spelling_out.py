"""Draws texts of a Lark grammar: first a row of terminals, and then a text for each.

Drawn character by character, most of a text would be ignored spaces.
"""

from collections.abc import Hashable, Iterator
from itertools import islice
from random import Random

from ..core.errors import GrammarError, OptionError
from .alphabet import Alphabet
from .characters import Characters, random_member
from .grammar import Grammar
from .lark_grammar import LarkGrammar
from .regexes import DONE, Read
from .sampling import RANDOM_EVERY, TRIES, Sampler, near_miss, warn_if_too_few

_COMMENT_EVERY = 12  # places between terminals


class TextSampler:
    """Draws texts of at most `longest` characters, and labels each by parsing it."""

    def __init__(self, grammar: LarkGrammar, longest: int, rng: Random) -> None:
        self._grammar, self._longest, self._rng = grammar, longest, rng
        self._sets: dict[Characters, int] = {}
        self._terminals = [self._sampler_of(terminal.start) for terminal in grammar.terminals]
        self._lengths = [sampler.lengths for sampler in self._terminals]
        self._characters = list(self._sets)
        shortest = {at: lengths[0] for at, lengths in enumerate(self._lengths) if lengths}
        self._rows = Sampler(grammar.rules, longest, rng, shortest)
        if grammar.rules.is_empty:
            raise GrammarError("the language is empty: start derives no string")
        if not self._rows.lengths:
            raise OptionError(f"every string is longer than the length {longest:,}")
        skips = (grammar.terminals[at].pattern.fullmatch for at in grammar.ignored)
        self._space = " " if any(matches(" ") for matches in skips) else ""

    def positives(self) -> Iterator[str]:
        """Yield distinct texts, aiming at each length in turn, until no length gives another."""
        seen, lengths = set[str](), list(range(self._rows.lengths[0], self._longest + 1))
        while lengths:
            self._rng.shuffle(lengths)
            for length in list(lengths):
                tries = (self._text(length) for _ in range(3 * TRIES))
                new = (t for t in tries if t not in seen and len(t) <= self._longest)
                if (text := next(filter(self._grammar.accepts, new), None)) is None:
                    lengths.remove(length)
                else:
                    seen.add(text)
                    yield text

    def negatives(self, positives: list[str]) -> Iterator[str]:
        """Yield near misses and some random texts, without end. Some may be accepted."""
        rng = self._rng
        while self._characters:
            if positives and rng.randrange(RANDOM_EVERY):
                yield near_miss(rng.choice(positives), positives, self._character(), rng)[
                    : self._longest
                ]
            else:
                yield "".join(self._character() for _ in range(rng.randint(0, self._longest)))

    def _character(self) -> str:
        return random_member(self._rng.choice(self._characters), self._rng)

    def _text(self, length: int) -> str:
        """Return a text of about this length. A lookaround or a longer match may reject it."""
        rng, fitting = self._rng, [n for n in self._rows.lengths if n <= length]
        row = self._rows.symbols(least := max(rng.choices(fitting, k=2)))
        gap = rng.choice(["", self._space])
        skipped = [at for at in self._grammar.ignored if self._lengths[at]]
        for at in reversed(range(1, len(row) + 1) if skipped else ()):
            if not rng.randrange(2 if not self._space else _COMMENT_EVERY):
                row.insert(at, extra := rng.choice(skipped))
                least += self._lengths[extra][0]
        spare, parts = length - least - len(gap) * (len(row) - 1), [""] * len(row)
        places = sorted(
            rng.sample(range(len(row)), len(row)), key=lambda at: len(self._lengths[row[at]]) > 1
        )
        for at in places:
            shortest, *_ = lengths = self._lengths[row[at]]
            fitting = [n for n in lengths if n - shortest <= max(spare, 0)]
            size = fitting[-1] if at == places[-1] else rng.choice(fitting)
            sets = map(self._characters.__getitem__, self._terminals[row[at]].symbols(size))
            parts[at] = "".join(random_member(characters, rng) for characters in sets)
            spare -= size - shortest
        return gap.join(parts)

    def _sampler_of(self, start: int) -> Sampler:
        """Return a sampler of a pattern's sets of characters, as if every lookaround held."""
        regexes = self._grammar.regexes
        draft: dict[Hashable, list[list[Hashable]]] = {}
        for at in sorted(regexes.reachable([start], reading=True)):
            node, read = regexes.nodes[at], list[Hashable]()
            if isinstance(node, Read):
                read = (
                    [self._sets.setdefault(node.characters, len(self._sets))]
                    if node.characters
                    else [()]
                )
            draft[at,] = [[]] if at == DONE else [[*read, (to,)] for to in regexes.successors(at)]
        return Sampler(Grammar.of(Alphabet(()), draft, (start,)), self._longest, self._rng)


def labelled_texts(
    grammar: LarkGrammar, counts: tuple[int, int], longest: int, seed: int
) -> dict[str, bool]:
    """Return up to `counts` accepted and rejected texts, shortest first."""
    sampler = TextSampler(grammar, longest, Random(seed))
    positives = list(islice(sampler.positives(), counts[0]))
    labels = dict.fromkeys(positives, True)
    for text in ("", *islice(sampler.negatives(positives), TRIES * counts[1])):
        if len(labels) < len(positives) + counts[1] and not grammar.accepts(text):
            labels[text] = False
    warn_if_too_few(list(labels.values()), counts, longest)
    return {text: labels[text] for text in sorted(labels, key=lambda text: (len(text), text))}
