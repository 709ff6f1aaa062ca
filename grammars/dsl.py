"""Expands the definitions of a Lark grammar into plain rules over its terminals."""

import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from lark.grammar import Symbol

from ..core import limits
from ..core.errors import GrammarError, listing
from .alphabet import Alphabet
from .grammar import Grammar
from .lark_files import load_definitions, pattern_of, pointing_at_name, require_short
from .lark_grammar import LarkGrammar, Terminal
from .regexes import Regexes, literal_texts

Body = list[Hashable]  # an int is a terminal, and a tuple the name of a rule
_Arguments = Mapping[str, Body]

_REPEATS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


def parse_grammar(text: str, start: str = "start", path: Path | None = None) -> LarkGrammar:
    """Return the grammar that `text` defines, or raise GrammarError with the place of the fault.

    Relative imports are sought beside `path`, or else in the current folder.
    """
    reader = _Reader(text, load_definitions(text, path or Path("grammar.lark")))
    if start not in reader.rules or reader.rules[start][0]:
        plain = [name for name, (parameters, _) in reader.rules.items() if not parameters]
        advice = f"; choose one with --start: {listing(map(str, plain))}" if plain else ""
        raise GrammarError(f"the grammar has no rule named {start}{advice}")
    return reader.grammar(start)


class _Reader:
    """Expands the rules that a start leads to, with helper rules for templates and for EBNF.

    Lark would multiply the options of a rule out, which takes exponential time.
    """

    def __init__(self, text: str, definitions: Any) -> None:
        self.rules = {
            name: (parameters, tree) for name, parameters, tree, _ in definitions.rule_defs
        }
        self._terminal_trees = {name: tree for name, (tree, _) in definitions.term_defs}
        self._text, self._ignored, self._size = text, definitions.ignore, 0
        self._draft: dict[Hashable, list[Body]] = {}
        self._instances: dict[Hashable, Hashable] = {}
        self._pending: list[tuple[Hashable, str, Sequence[Body]]] = []
        self._regexes, self._helpers = Regexes(), count()
        self._terminals: list[Terminal] = []
        self._numbers: dict[str, int] = {}

    def grammar(self, start: str) -> LarkGrammar:
        (first,) = self._call(start, [])
        while self._pending:
            key, name, arguments = self._pending.pop()
            parameters, tree = self.rules[name]
            with pointing_at_name(name, self._text):
                if tree is None or len(parameters) != len(arguments):
                    raise GrammarError(f"{name} has no body, or needs other template arguments")
                given = dict(zip(parameters, arguments, strict=True))
                self._draft[key] = [self._body(option, given, 1) for option in tree.children]
        ignored = tuple(self._named_terminal(name) for name in self._ignored)
        return LarkGrammar(
            Grammar.of(Alphabet(()), self._draft, first),
            tuple(self._terminals),
            ignored,
            self._regexes,
        )

    def _call(self, name: str, arguments: Sequence[Body]) -> Body:
        """Return the name of a rule or of a template's instance, and have that expanded."""
        if (call := (name, *map(tuple, arguments))) not in self._instances:
            self._count_items(20 * bool(arguments))
            self._instances[call] = key = (name, len(self._instances))
            if arguments or not self.rules[name][0]:  # a template may be passed to another
                self._pending.append((key, name, arguments))
        return [self._instances[call]]

    def _body(self, tree: Any, given: _Arguments, depth: int) -> Body:
        """Return the sequence of terminals and names that stands for an expression."""
        if depth > 3 * limits.CONDITION_NESTING:
            raise GrammarError(f"the nesting passes the limit of {limits.CONDITION_NESTING} levels")
        if isinstance(tree, Symbol):
            if tree.name in given:
                return given[tree.name]
            return [self._named_terminal(tree.name)] if tree.is_term else self._call(tree.name, [])
        if tree.data in ("literal", "range"):
            spelled = "..".join(tree.children) if tree.data == "range" else str(tree.children[0])
            return [] if spelled == '""' else [self._terminal(spelled, tree)]
        parts = tree.children[:1] if tree.data in ("expr", "alias") else tree.children
        bodies = [self._body(part, given, depth + 1) for part in parts]
        match tree.data:
            case "expansions":
                return self._choice(bodies)
            case "maybe":
                return self._choice([bodies[0], []])
            case "expr":
                sign, *counts = tree.children[1:]
                least, most = _REPEATS.get(sign) or (int(counts[0][:9]), int(counts[-1][:9]))
                return self._repeated(bodies[0], least, most)
            case "template_usage" if len(bodies[0]) == 1 and isinstance(bodies[0][0], tuple):
                return self._call(bodies[0][0][0], bodies[1:])
            case "template_usage":
                raise GrammarError(f"{tree.children[0].name} is not a template")
        return [item for body in bodies for item in body]

    def _named_terminal(self, name: str) -> int:
        if self._terminal_trees.get(name) is None:
            with pointing_at_name(name, self._text):
                raise GrammarError(
                    f"{name} has no pattern. A program must supply it, as for indentation, "
                    "so the grammar alone does not say which texts it accepts"
                )
        return self._terminal(name, self._terminal_trees[name])

    def _terminal(self, name: str, tree: Any) -> int:
        """Return the number of a terminal. `name` is how it stands in the text."""
        if name not in self._numbers:
            with pointing_at_name(name, self._text):
                try:
                    start = self._regexes.add(pattern := pattern_of(tree))
                except GrammarError as error:
                    raise GrammarError(f"{name[:40]} cannot be used: {error.cause}") from None
            compiled, texts = re.compile(pattern), literal_texts(pattern)
            # An alternative never matches if an earlier one takes its beginning.
            kept = [t for t in dict.fromkeys(texts or ()) if (m := compiled.match(t)) and m[0] == t]
            self._numbers[name] = len(self._terminals)
            self._terminals.append(
                Terminal(compiled, start, tuple(kept) if all(texts or [""]) else None)
            )
        return self._numbers[name]

    def _repeated(self, body: Body, least: int, most: int | None) -> Body:
        """Return `body` repeated from `least` to `most` times. None means no upper bound."""
        if least < 0 or (most is not None and most < least):
            raise GrammarError(f"nothing repeats from {least} to {most} times")
        self._count_items((most or least) * (len(body) + 1))
        rest: Body = []
        if most is None:
            rest = [("", next(self._helpers))]
            self._draft[rest[0]] = [body + rest, []]
        for _ in range(least, most or 0):
            rest = self._choice([body + rest, []])
        return body * least + rest

    def _choice(self, bodies: Sequence[Body]) -> Body:
        """Return a body that derives any of `bodies`, through a helper rule if needed."""
        if len(bodies) == 1:
            return bodies[0]
        self._count_items(len(bodies))
        self._draft[name := ("", next(self._helpers))] = list(bodies)
        return [name]

    def _count_items(self, items: int) -> None:
        self._size += items
        require_short(self._size, "written out, this")
