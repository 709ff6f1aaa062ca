"""Writes a grammar as readable EBNF that stock Lark loads.

Equal rules are merged, tail recursion becomes repetition, and small rules are inlined. Every step
preserves the language.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..core.effort import heed_time
from ..logic.spelling import quote
from .alphabet import Alphabet
from .grammar import Draft, Grammar

_LINE_WIDTH = 92
_MOST_WORK = 100_000  # rules times items; a larger grammar is written as it is
_DEEPEST, _LONGEST = 2, 18  # nesting and size of a rule after inlining


class Group(NamedTuple):
    """Holds alternatives in parentheses, with the operator that follows them."""

    options: "Options"
    repeat: str  # "", "?", "*" or "+"


Row = tuple["int | Group", ...]
Options = tuple[Row, ...]
Rules = dict[int, Options]  # rule n has the key ~n, which is also how rows call it


def to_ebnf(grammar: Grammar) -> str:
    """Return the grammar as text, with rules named start, part1, part2 and so on."""
    if grammar.is_empty:
        return "start: start\n"
    alphabet = grammar.alphabet
    rules = _merged({~rule: bodies for rule, bodies in enumerate(grammar.rules)})
    rules, joined = _with_joined_classes(rules, alphabet)
    while len(rules) * sum(map(_size, rules.values())) <= _MOST_WORK and (
        simpler := _inline_one(rules, may_nest=False) or _loop_one(rules) or _inline_one(rules)
    ):
        rules = _merged(simpler)
    order, seen = [~0], {~0}
    for rule in order:
        order += (new := [c for c in dict.fromkeys(_calls(rules[rule])) if c not in seen])
        seen.update(new)
    names = {rule: f"part{at}" if at else "start" for at, rule in enumerate(order)}
    words = {**names, **{at: alphabet.spelled(*symbols) for symbols, at in joined.items()}}
    lines = []
    for rule, name in names.items():
        options = rules[rule]
        if () in options and len(options) > 1:
            options = (_as_row(options),)
        texts = [_text(row, words) for row in sorted(options, key=lambda row: _size((row,)))]
        between = " | " if len(" | ".join(texts)) < _LINE_WIDTH else f"\n{' ' * len(name)}| "
        lines.append(f"{name}: {between.join(texts)}".rstrip())
    lines += (f"%ignore {quote(s)}" for s in grammar.alphabet.spaces)
    return "\n".join(lines) + "\n"


def _with_joined_classes(
    rules: Rules, alphabet: Alphabet
) -> tuple[Rules, dict[tuple[int, ...], int]]:
    """Join the alternatives that differ only in their first class. Also number those unions."""
    numbers: dict[tuple[int, ...], int] = {(symbol,): symbol for symbol in range(len(alphabet))}

    def joined(options: Options) -> Iterator[Row]:
        firsts: dict[Row, list[int]] = {}
        for row in options:
            if row and isinstance(row[0], int) and row[0] >= 0:
                firsts.setdefault(row[1:], []).append(row[0])
            else:
                yield row
        for rest, symbols in firsts.items():
            yield (numbers.setdefault(tuple(sorted(symbols)), len(numbers)), *rest)

    if alphabet.classes:
        rules = {rule: tuple(joined(options)) for rule, options in rules.items()}
    return rules, numbers


def without_repeats(grammar: Grammar) -> Grammar:
    """Return the grammar with one rule for all that read the same."""
    rules = _merged({~rule: bodies for rule, bodies in enumerate(grammar.rules)})
    names = {rule: (rule,) for rule in rules}
    draft: Draft = {
        names[rule]: [[names.get(i, i) for i in _leaves((row,))] for row in options]
        for rule, options in rules.items()
    }
    return Grammar.of(grammar.alphabet, draft, names[~0])


def _merged(rules: Rules) -> Rules:
    """Merge the rules that read the same once their calls are merged, by partition refinement."""
    leader = dict.fromkeys(rules, ~0)
    while True:
        heed_time()
        first: dict[object, int] = {}
        calls = {call: (led,) for call, led in leader.items()}
        renamed = {rule: _substituted(rules[rule], calls.__getitem__) for rule in rules}
        refined = {r: first.setdefault((leader[r], frozenset(renamed[r])), r) for r in rules}
        if refined == leader:
            return {rule: renamed[rule] for rule in first.values()}
        leader = refined


def _loop_one(rules: Rules) -> Rules | None:
    """Rewrite one rule `a: x a | y` as `a: x* y`. Return None if no rule has that form."""
    for rule, options in rules.items():
        loops = tuple(row[:-1] for row in options if row[-1:] == (rule,))
        if loops:
            exits = tuple(row for row in options if row[-1:] != (rule,))
            return rules | {rule: (_with_plus((Group(loops, "*"), *_as_row(exits))),)}
    return None


def _inline_one(rules: Rules, *, may_nest: bool = True) -> Rules | None:
    """Replace the calls of one rule by its body. Return None if that simplifies nothing.

    The grammar must not get longer or too deeply nested. Without `may_nest`, only a rule that is a
    plain sequence is inlined.
    """
    if len(rules[~0]) == 1 and len(row := rules[~0][0]) == 1 and row[0] in rules:
        rest = {r: rules[row[0] if r == ~0 else r] for r in rules if r != row[0]}
        return {r: _substituted(o, lambda c: (~0 if c == row[0] else c,)) for r, o in rest.items()}
    calls = [called for options in rules.values() for called in _calls(options)]
    for rule in sorted(rules, key=lambda rule: _size(rules[rule])):
        options, uses = rules[rule], calls.count(rule)
        is_flat = len(options) == 1 and _depth(options) == 0
        if rule == ~0 or rule in _calls(options) or not (is_flat or may_nest):
            continue
        if uses * _size(options) <= uses + _size(options) + 1:
            text = {called: (called,) for called in rules} | {rule: _as_row(options)}
            after = {r: _substituted(o, text.__getitem__) for r, o in rules.items() if r != rule}
            changed = [o for r, o in after.items() if o != rules[r]]
            if is_flat or all(_depth(o) <= _DEEPEST and _size(o) <= _LONGEST for o in changed):
                return after
    return None


def _substituted(options: Options, text_of: Callable[[int], Row]) -> Options:
    """Return the alternatives with each call replaced by the row that `text_of` gives for it."""
    rows: list[Row] = []
    for row in options:
        items: list[int | Group] = []
        for item in row:
            if isinstance(item, Group):
                items.append(Group(_substituted(item.options, text_of), item.repeat))
            else:
                items += text_of(item) if item < 0 else [item]
        match items:
            case [Group(inner, "")]:
                rows += inner
            case _:
                rows.append(_with_plus(tuple(items)))
    return tuple(dict.fromkeys(rows))


def _as_row(options: Options) -> Row:
    """Return alternatives as one row, in a group if there are several."""
    if len(options) == 1:
        return options[0]
    return (Group(tuple(row for row in options if row), "?" if () in options else ""),)


def _with_plus(row: Row) -> Row:
    """Rewrite each `x x*` and `x* x` as `x+`."""
    for at, item in enumerate(row):
        if isinstance(item, Group) and item.repeat == "*":
            once, plus = _as_row(item.options), Group(item.options, "+")
            if at >= len(once) and row[at - len(once) : at] == once:
                return _with_plus((*row[: at - len(once)], plus, *row[at + 1 :]))
            if row[at + 1 : at + 1 + len(once)] == once:
                return _with_plus((*row[:at], plus, *row[at + 1 + len(once) :]))
    return row


def _leaves(options: Options) -> Iterator[int]:
    """Yield every symbol and call, also those within groups."""
    for row in options:
        for item in row:
            yield from _leaves(item.options) if isinstance(item, Group) else [item]


def _calls(options: Options) -> list[int]:
    return [item for item in _leaves(options) if item < 0]


def _size(options: Options) -> int:
    return len(list(_leaves(options)))


def _depth(options: Options) -> int:
    """Return how deeply groups are nested."""
    groups = [item for row in options for item in row if isinstance(item, Group)]
    return max((1 + _depth(group.options) for group in groups), default=0)


def _text(row: Row, words: Mapping[int, str]) -> str:
    """Return a row in EBNF, given the spelling of each symbol and call."""
    parts = []
    for item in row:
        match item:
            case Group(((int(only),),), repeat):
                parts.append(words[only] + repeat)
            case Group(options, repeat):
                parts.append(f"({' | '.join(_text(option, words) for option in options)}){repeat}")
            case _:
                parts.append(words[item])
    return " ".join(parts)
