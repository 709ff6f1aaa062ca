"""Writes a Lark grammar in plain productions over an alphabet, with the same accepted texts.

If each terminal is a literal and only whitespace is ignored, the literals become tokens. Otherwise
the ignored text is written into the rules, and characters that act alike may share one symbol.
"""

from collections.abc import Hashable, Iterable, Mapping

from ..core import limits
from ..core.errors import GrammarError
from .alphabet import Alphabet
from .characters import Characters, members, partition, size, union
from .ebnf import without_repeats
from .grammar import Grammar
from .lark_grammar import LarkGrammar
from .lexing import Body, Lexer, Rules, in_context
from .regexes import Look, Read, is_listable

_START, _SKIPPED = ("whole",), ("skipped",)


def productions_of(grammar: LarkGrammar) -> Grammar:
    """Return productions that accept just the texts that Lark does."""
    sets = grammar.regexes.character_sets
    classes, rules = partition(sets), _draft(grammar, with_skips=True)
    lexer = Lexer(grammar, classes, rules)
    if (spaces := _plain_spaces(grammar)) is not None and all(map(lexer.is_literal, grammar.used)):
        texts = {at: grammar.terminals[at].texts or () for at in grammar.used}
        literals = {text for some in texts.values() for text in some}
        if set(spaces).isdisjoint("".join(literals)) and len(literals) <= limits.SYMBOLS:
            tokens = Alphabet(tuple(sorted(literals)), spaces)
            alphabet = tokens if spaces else Alphabet.of_literals(literals)
            return _spelled(_with_texts(_draft(grammar, with_skips=False), texts), alphabet, {})
    rules = in_context(rules, _START, lexer)
    used = {item for bodies in rules.values() for body in bodies for item in body}
    groups = {item: [classes[s] for s in item] for item in used if isinstance(item, frozenset)}
    if all(map(is_listable, sets)):
        listed = {name: list(members(union(group))) for name, group in groups.items()}
        literals = {item for item in used if isinstance(item, str)}.union(*listed.values())
        if len(literals) <= limits.SYMBOLS:
            return without_repeats(_spelled(rules, Alphabet.of_literals(literals), listed))
    if len(classes) > limits.SYMBOLS:
        raise GrammarError(
            f"the grammar tells {len(classes):,} classes of characters apart, "
            f"which passes the limit of {limits.SYMBOLS} symbols"
        )
    alphabet = Alphabet.of_classes(classes)
    listed = {name: [alphabet.symbols[symbol] for symbol in sorted(name)] for name in groups}
    return without_repeats(_spelled(rules, alphabet, listed))


def _draft(grammar: LarkGrammar, *, with_skips: bool) -> Rules:
    """Return the rules, perhaps with the ignored text before each terminal and at the end."""
    skips = with_skips and bool(grammar.ignored)

    def named(item: int) -> Hashable:
        return (~item,) if item < 0 else ("token", item) if skips else item

    rules: Rules = {
        (rule,): [list(map(named, body)) for body in bodies]
        for rule, bodies in enumerate(grammar.rules.rules)
    }
    if not skips:
        return rules | {_START: rules[0,]}
    rules |= {("token", terminal): [[_SKIPPED, terminal]] for terminal in grammar.used}
    rules[_SKIPPED] = [[], *([terminal, _SKIPPED] for terminal in grammar.ignored)]
    return rules | {_START: [[(0,), _SKIPPED]]}


def _with_texts(rules: Rules, texts: Mapping[int, tuple[str, ...]]) -> Rules:
    """Put each terminal's literal in its place, or a rule that chooses among them."""

    def named(item: Hashable) -> Hashable:
        own = texts[item] if isinstance(item, int) else None
        return item if own is None else own[0] if len(own) == 1 else ("choice", item)

    choices: Rules = {("choice", at): [[text] for text in some] for at, some in texts.items()}
    return choices | {n: [list(map(named, body)) for body in bodies] for n, bodies in rules.items()}


def _spelled(
    rules: Rules, alphabet: Alphabet, listed: Mapping[frozenset[int], list[str]]
) -> Grammar:
    """Number the symbols of rules that hold literals and the names of `listed` characters."""

    def symbols(body: Iterable[Hashable]) -> Body:
        return [p for i in body for p in (alphabet.word(i) or b"" if isinstance(i, str) else [i])]

    def plain(body: Body) -> Body:
        alone = (listed.get(i) if isinstance(i, frozenset) else None for i in body)
        return [own[0] if own and len(own) == 1 else i for i, own in zip(body, alone, strict=True)]

    draft: Rules = {n: [symbols(plain(body)) for body in bodies] for n, bodies in rules.items()}
    draft |= {name: [symbols([text]) for text in texts] for name, texts in listed.items()}
    return Grammar.of(alphabet, draft, _START)


def _plain_spaces(grammar: LarkGrammar) -> str | None:
    """Return the ignored characters if they are whitespace of which any run is ignored."""
    ignored, regexes = [grammar.terminals[at] for at in grammar.ignored], grammar.regexes
    nodes = [
        regexes.nodes[at] for at in regexes.reachable((t.start for t in ignored), reading=True)
    ]
    read: Characters = union(node.characters for node in nodes if isinstance(node, Read))
    if size(read) > limits.SYMBOLS or any(isinstance(node, Look) for node in nodes):
        return None
    spaces = "".join(members(read))

    def is_skipped(space: str) -> bool:
        return any((found := t.pattern.match(space)) and found[0] for t in ignored)

    return spaces if all(space.isspace() and is_skipped(space) for space in spaces) else None
