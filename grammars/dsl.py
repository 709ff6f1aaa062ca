"""Parses Lark's EBNF into plain productions, using the grammar of EBNF that Lark ships."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import count, islice
from re import _parser as regex_parser  # private, but Lark relies on it too
from typing import Any, NamedTuple

import lark
from lark.load_grammar import eval_escaping, load_grammar

from ..core import limits
from ..core.errors import GrammarError, suggestion
from ..logic.syntax import Syntax, parse_tree, pointing_at
from .grammar import Grammar
from .matching import Body
from .terminals import Draft, grammar_from, is_one_literal, literals_of

Tree = lark.Tree[lark.Token]

_TERMINALS = {
    "NUMBER": "a number",
    "OP": "'*', '+', '?'",
    "REGEXP": "a regular expression",
    "RULE": "a name",
    "STRING": "quoted text",
    "TOKEN": "a name",
    "_NL": "a new line",
    "_VBAR": "'|'",
}
_SPACES = " \t\n\r\f\v"
_REPEATS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


class _Definition(NamedTuple):
    """Holds a rule or terminal as it was written."""

    body: Syntax
    scope: str  # the module whose names it uses


def parse_grammar(text: str) -> Grammar:
    """Return the grammar that `text` defines, or raise GrammarError with the place of the fault."""
    if len(text) > limits.GRAMMAR_CHARACTERS:
        raise GrammarError(
            f"the grammar passes the limit of {limits.GRAMMAR_CHARACTERS:,} characters"
        )
    reader = _Reader(text)
    grammar = grammar_from(Draft(reader.draft, reader.in_terminals, reader.ignored))
    return replace(grammar, is_narrowed=reader.is_narrowed)


@cache
def _ebnf_parser() -> lark.Lark:
    text = (files("lark") / "grammars" / "lark.lark").read_text("utf-8")
    return lark.Lark(text, parser="lalr", propagate_positions=True, maybe_placeholders=False)


class _Reader:
    """Expands the definitions of a grammar into `draft`, with helper rules for EBNF's operators.

    A name is a pair of a scope and an identifier. The scope is "" for the user's own text.
    """

    def __init__(self, text: str) -> None:
        self.draft: dict[Hashable, list[Body]] = {}
        self.in_terminals: set[Hashable] = set()
        self.is_narrowed = False
        self._places: dict[str, Syntax] = {}  # the user's statement that imports each common name
        self._ignores: list[Syntax] = []
        self._text, self._size, self._helpers = text, 0, count()
        self._definitions: dict[tuple[str, str], _Definition] = {}
        self._imported: dict[str, tuple[str, str]] = {}
        statements = parse_tree(_ebnf_parser(), text, _TERMINALS, kind=GrammarError).children
        for statement in statements:
            with pointing_at(statement, text):
                self._declare(statement, "")
        if ("", "start") not in self._definitions:
            raise GrammarError("a grammar begins at a rule named start, and this one has none")
        self._wanted = [name for name in self._definitions if not name[0]]
        self._may_repeat = True
        with self._in_terminal():
            self.ignored = [self._body(tree, "", 0) for tree in self._ignores]
        self._may_repeat = False
        for name in self._wanted:
            if name not in self.draft:
                self._define(name)
        self._follow_patterns(statements)

    def _define(self, name: tuple[str, str]) -> None:
        """Expand a definition. An error in an imported one points at the import."""
        place, known = self._places.get(name[1]) if name[0] else None, len(self._wanted)
        with (
            pointing_at(place, self._text) if place else nullcontext(),
            self._in_terminal() if name[1].isupper() else nullcontext(),
        ):
            self.draft[name] = [self._body(*self._definitions[name], depth=0)]
        if place:
            self._places |= {used: place for _, used in self._wanted[known:]}

    def _follow_patterns(self, statements: Sequence[Any]) -> None:
        """Rewrite named and ignored terminals by the regular expressions that Lark makes of them.

        Those say which alternative is tried first.
        """
        names = {name: self._resolved("", name) for name in self._imported}
        names |= {n: (s, n) for s, n in self._definitions if not s and n.isupper()}
        names = {name: key for name, key in names.items() if key in self.draft}
        for at, body in enumerate(self.ignored):
            self.draft["ignore", at], self.ignored[at] = [body], [("ignore", at)]
            self.in_terminals.add(("ignore", at))
        if not names and not self.ignored:
            return
        patterns, ignored = _lark_patterns(self._text, statements, list(names))
        wanted: dict[Hashable, str] = {key: patterns[name] for name, key in names.items()}
        wanted |= {("ignore", at): patterns[name] for at, name in enumerate(ignored)}
        self._may_repeat, written = True, Draft(dict(self.draft), set(), [])
        for key, pattern in wanted.items():
            if is_one_literal(written.rules, [key]):
                texts = sorted(set(literals_of(written, [[key]])), key=lambda t: (-len(t), t))
                self.draft[key] = [[text] for text in texts]
            else:
                self.draft[key] = [self._pattern(pattern, f"/{pattern}/", 0)]

    @contextmanager
    def _in_terminal(self) -> Iterator[None]:
        """Note that the rules which the block adds lie within a terminal."""
        before = len(self.draft)
        yield
        self.in_terminals.update(islice(reversed(self.draft), len(self.draft) - before))

    def _declare(self, tree: Any, scope: str) -> None:
        """Record a top-level statement: a definition, an %import, or an %ignore."""
        if tree.data in ("rule", "token"):
            name, parameters, *_, body = tree.children
            if parameters.children:
                raise GrammarError("templates are not supported; write the rules out")
            if (scope, name.lstrip("!?")) in self._definitions:
                raise GrammarError(f"{name} is defined twice; join the two with |")
            self._definitions[scope, name.lstrip("!?")] = _Definition(body, scope)
        elif tree.data in ("import", "multi_import"):
            self._import(tree)
        elif tree.data == "ignore":
            self._ignores.append(tree.children[0])
        else:
            raise GrammarError("only %import from common and %ignore are supported")

    def _import(self, tree: Any) -> None:
        """Make terminals of Lark's `common` module visible under their names or aliases."""
        module, *names = (str(t) for t in tree.scan_values(lambda token: token != "."))
        if module != "common" or not names:
            raise GrammarError("only Lark's common terminals can be imported")
        if ("common", "DIGIT") not in self._definitions:
            text = (files("lark") / "grammars" / "common.lark").read_text("utf-8")
            for statement in _ebnf_parser().parse(text).children:
                self._declare(statement, module)
        pairs = [(names[0], names[-1])] if tree.data == "import" else [(n, n) for n in names]
        for name, alias in pairs:
            self._imported[alias] = self._resolved(module, name)
            self._places[name] = tree

    def _resolved(self, scope: str, name: str) -> tuple[str, str]:
        """Return the scope and name of the definition that `name` refers to."""
        if not scope and name in self._imported:
            return self._imported[name]
        if (scope, name) not in self._definitions:
            hint = suggestion(name, [known for owner, known in self._definitions if owner == scope])
            raise GrammarError(f"{name} is not defined{hint}")
        return scope, name

    def _body(self, tree: Any, scope: str, depth: int) -> Body:
        """Expand an expression, and point any error at its place in the user's text."""
        if scope:  # an imported terminal has no place in the user's text
            return self._expanded(tree, scope, depth)
        with pointing_at(tree, self._text):
            return self._expanded(tree, scope, depth)

    def _expanded(self, tree: Any, scope: str, depth: int) -> Body:
        """Return the sequence of literals and names that stands for an expression."""
        if depth > limits.CONDITION_NESTING:
            raise GrammarError(f"the nesting passes the limit of {limits.CONDITION_NESTING} levels")
        parts = [self._body(c, scope, depth + 1) for c in tree.children if isinstance(c, lark.Tree)]
        tokens = [str(child) for child in tree.children if isinstance(child, lark.Token)]
        match tree.data:
            case "name":
                self._wanted.append(self._resolved(scope, tokens[0]))
                return [self._wanted[-1]]
            case "literal":
                return self._literal(tokens[0])
            case "literal_range":
                first, last = map(_unquoted, tokens)
                if len(first) != 1 or len(last) != 1 or first > last:
                    raise GrammarError("a range goes from one character up to another")
                if first == "^" or last == "]":
                    raise GrammarError("Lark misreads this range; escape it in a /[class]/")
                return self._one_of(range(ord(first), ord(last) + 1))
            case "expansions":
                return self._choice(parts)
            case "maybe":
                return self._choice([parts[0], []])
            case "expr":
                least, most = _REPEATS.get(tokens[0]) or (int(tokens[0][:9]), int(tokens[-1][:9]))
                return self._repeated(parts[0], least, most)
            case "template_usage":
                raise GrammarError("templates are not supported; write the rules out")
        return [item for part in parts for item in part]

    def _literal(self, token: str) -> Body:
        """Expand a quoted string or a /regular expression/, with its flags."""
        content, _, flags = token[1:].rpartition(token[0])
        if token[0] == '"' and not flags:
            return [_unquoted(token)]
        pattern = _unescaped(content) if token[0] == "/" else re.escape(_unquoted(token[:-1]))
        return self._pattern(pattern, token, re.X * ("x" in flags) | re.I * ("i" in flags))

    def _pattern(self, pattern: str, token: str, flags: int) -> Body:
        """Expand a regular expression into a terminal. `token` names it in messages."""
        try:
            parsed = regex_parser.parse(pattern, flags)
            with self._in_terminal():
                self.draft[name := ("helper", next(self._helpers))] = [
                    self._regex(parsed, token, bool(parsed.state.flags & re.IGNORECASE))
                ]
            return [name]
        except (re.error, OverflowError, RecursionError) as error:
            raise GrammarError(f"the regular expression cannot be read: {error}") from None

    def _regex(self, parsed: Iterable[Any], token: str, ignore_case: bool) -> Body:
        """Expand a parsed regular expression, with its preferred alternatives first."""
        body: Body = []
        for kind, value in parsed:
            if kind is regex_parser.BRANCH:
                body += self._choice([self._regex(each, token, ignore_case) for each in value[1]])
            elif kind is regex_parser.SUBPATTERN and not (value[1] & re.ASCII or value[2]):
                body += self._regex(value[3], token, ignore_case or bool(value[1] & re.IGNORECASE))
            elif kind is regex_parser.MAX_REPEAT and value[1] is not regex_parser.MAXREPEAT:
                body += self._repeated(self._regex(value[2], token, ignore_case), *value[:2])
            elif kind is regex_parser.MAX_REPEAT and self._may_repeat:
                body += self._repeated(self._regex(value[2], token, ignore_case), value[0], None)
            elif kind in (regex_parser.MAX_REPEAT, regex_parser.MIN_REPEAT):
                raise GrammarError(f"{token[:40]} is unbounded; repeat outside it, as in /[a-c]/+")
            else:
                members = value if kind is regex_parser.IN else [(kind, value)]
                self.is_narrowed |= any(k is regex_parser.CATEGORY for k, _ in members)
                body += self._one_of(
                    (p for k, v in members for p in _code_points(k, v, token)), ignore_case
                )
        return body

    def _one_of(self, points: Iterable[int], ignore_case: bool = False) -> Body:
        """Return a choice among the characters with these code points."""
        characters: set[str] = set()
        for character in map(chr, points):
            self.is_narrowed |= ignore_case and (character in "IKSiks" or not character.isascii())
            cases = {character.lower(), character.upper()} if ignore_case else set()
            characters |= {character, *(case for case in cases if len(case) == 1)}
            if len(characters) > limits.SYMBOLS:
                raise GrammarError(f"this class passes the limit of {limits.SYMBOLS} symbols")
        return self._choice([[character] for character in sorted(characters)])

    def _repeated(self, body: Body, least: int, most: int | None) -> Body:
        """Return `body` repeated from `least` to `most` times. None means no upper bound."""
        if least < 0 or (most is not None and most < least):
            raise GrammarError(f"nothing repeats from {least} to {most} times")
        self._count_items((most or least) * (len(body) + 1))
        rest: Body = []
        if most is None:
            rest = [("helper", next(self._helpers))]
            self.draft[rest[0]] = [body + rest, []]
        for _ in range(least, most or 0):
            rest = self._choice([body + rest, []])
        return body * least + rest

    def _choice(self, bodies: Sequence[Body]) -> Body:
        """Return a body that derives any of `bodies`, through a helper rule if needed."""
        if len(bodies) == 1:
            return bodies[0]
        self._count_items(len(bodies))
        self.draft[name := ("helper", next(self._helpers))] = list(bodies)
        return [name]

    def _count_items(self, items: int) -> None:
        """Add to the size of the expanded grammar, and raise GrammarError past the limit."""
        self._size += items
        if self._size > limits.GRAMMAR_CHARACTERS:
            raise GrammarError(
                f"written out, this passes the limit of {limits.GRAMMAR_CHARACTERS:,}"
            )


def _code_points(kind: Any, value: Any, token: str) -> Iterable[int]:
    """Return the code points that one member of a character class matches."""
    if kind is regex_parser.LITERAL:
        return range(value, value + 1)
    if kind is regex_parser.RANGE:
        return range(value[0], value[1] + 1)
    if kind is regex_parser.CATEGORY and value is regex_parser.CATEGORY_DIGIT:
        return range(ord("0"), ord("9") + 1)
    if kind is regex_parser.CATEGORY and value is regex_parser.CATEGORY_SPACE:
        return map(ord, _SPACES)
    raise GrammarError(
        f"{token[:40]} is unbounded or too clever; list its characters, as in /[a-c]/"
    )


def _unquoted(token: str) -> str:
    """Return the text of a quoted string. As in Lark, an unknown escape keeps its backslash."""
    return _unescaped(token[1:-1]).replace("\\\\", "\\")


def _unescaped(text: str) -> str:
    """Replace the escapes that Lark replaces in a string, or before it reads a pattern."""
    try:
        return str(eval_escaping(text))  # type: ignore[no-untyped-call]
    except (lark.GrammarError, ValueError):
        raise GrammarError("an escape is incomplete; write a backslash as \\\\") from None


def _lark_patterns(
    text: str, statements: Sequence[Any], names: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Return Lark's regular expression for each terminal, and the names of the ignored ones."""
    kept = [statement for statement in statements if statement.data != "rule"]
    lines = [*(text[s.meta.start_pos : s.meta.end_pos] for s in kept), f"start: {' '.join(names)}"]
    try:
        grammar, _ = load_grammar("\n".join(lines), "<terminals>", [], False)  # type: ignore[no-untyped-call]
        terminals, _, ignored = grammar.compile(["start"], set())
    except (lark.LarkError, re.error, AssertionError, RecursionError) as error:
        cause = str(error).split("\n")[0]
        named = (s for s in kept if s.data == "token" and re.search(rf"\b{s.children[0]}\b", cause))
        with pointing_at(next(named, kept[0]), text):
            raise GrammarError(f"Lark refuses a terminal: {cause}") from None
    return {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}, ignored
