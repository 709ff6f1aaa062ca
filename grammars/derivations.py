"""Proves that two grammars are equal where they differ only in names and in what is inlined.

Rules are paired by their shortest strings. One grammar lies within the other if, with each rule
read as its partner, the other derives every one of its productions. That holds by induction on the
height of a derivation, so a wrong pairing can only make the proof fail.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from ..core.effort import Effort
from .alphabet import Word
from .grammar import Grammar, Production
from .recognizer import Recognizer
from .sampling import shortest_first

_SHORTEST_STRINGS, _LONGEST_STRING = 12, 200
_MOST_ITEMS = 3_000  # in a grammar
_MOST_FORMS, _DEEPEST = 500, 12  # of a production, with the rules inlined that have no partner


def have_same_derivations(first: Grammar, second: Grammar, effort: Effort) -> bool:
    """Tell whether two grammars over one alphabet are shown to be equal."""
    if first.rules == second.rules:
        return True
    sizes = (sum(len(body) + 1 for bodies in g.rules for body in bodies) for g in (first, second))
    if max(sizes) > _MOST_ITEMS:
        return False
    ours, theirs = _shortest_strings(first), _shortest_strings(second)
    pairs = {
        (a, b) for a, b in product(range(len(ours)), range(len(theirs))) if ours[a] == theirs[b]
    }
    mirrored = {(b, a) for a, b in pairs}
    return _is_within(first, second, pairs, effort) and _is_within(second, first, mirrored, effort)


def _shortest_strings(grammar: Grammar) -> list[list[Word]]:
    """Return the first few strings of each rule."""
    found: list[list[Word]] = [[] for _ in grammar.rules]

    def first_of(words: set[Word]) -> list[Word]:
        short = (word for word in words if len(word) <= _LONGEST_STRING)
        return sorted(short, key=shortest_first)[:_SHORTEST_STRINGS]

    def of_body(body: Production) -> list[Word]:
        words = [b""]
        for item in body:
            endings = found[~item] if item < 0 else [bytes([item])]
            words = first_of({word + ending for word in words for ending in endings})
        return words

    before = None
    while found != before:
        before = list(found)
        for rule in reversed(range(len(found))):
            found[rule] = first_of({w for body in grammar.rules[rule] for w in of_body(body)})
    return found


def _is_within(ours: Grammar, theirs: Grammar, pairs: set[tuple[int, int]], effort: Effort) -> bool:
    """Drop the pairs that cannot be shown from the others, and tell whether the starts' is left."""
    while (0, 0) in pairs and not effort.must_stop():
        # Their rule may stand for a mark of ours, and is asked for by a mark of its own.
        marks = {rule: len(ours.alphabet) + rule for rule, _ in pairs}
        asks = len(ours.alphabet) + len(ours.rules)
        standing_for = defaultdict(list)
        for own, other in pairs:
            standing_for[other].append((marks[own],))
        shifted = [[tuple(i - (i < 0) for i in body) for body in bodies] for bodies in theirs.rules]
        rules: list[tuple[Production, ...]] = [
            tuple((asks + rule, ~rule - 1) for rule in range(len(shifted)))
        ]
        rules += [(*bodies, *standing_for[rule]) for rule, bodies in enumerate(shifted)]
        recognizer = Recognizer(Grammar(theirs.alphabet, tuple(rules)))
        kept = {
            (own, other)
            for own, other in pairs
            if all(
                form is not None and recognizer.accepts([asks + other, *form])
                for form in _forms(ours, own, marks, 0)
            )
        }
        if kept == pairs:
            return True
        pairs = kept
    return False


def _forms(
    grammar: Grammar, rule: int, marks: Mapping[int, int], depth: int
) -> Iterator[Sequence[int] | None]:
    """Yield a rule's productions in symbols and marks. Yield None if they are too many."""
    for body in grammar.rules[rule]:
        forms: list[Sequence[int]] = [()]
        for item in body:
            endings: list[Sequence[int] | None] = [None]
            if item >= 0 or ~item in marks:
                endings = [(item if item >= 0 else marks[~item],)]
            elif depth < _DEEPEST:
                endings = list(islice(_forms(grammar, ~item, marks, depth + 1), _MOST_FORMS + 1))
            if None in endings or len(forms) * len(endings) > _MOST_FORMS:
                yield None
                return
            forms = [(*form, *(ending or ())) for form in forms for ending in endings]
        yield from forms
