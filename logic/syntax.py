"""Runs a lark parser, and turns its failures into errors with a line, a column and a caret."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import lark

from ..core import limits
from ..core.errors import RulescopeError, RulesError
from ..core.garbage import collector_paused
from ..core.text import printable

Syntax = lark.Tree[lark.Token] | lark.Token
_EXCERPT_REACH = 60
# Far more than any text within the limits leaves open, so that absurd text is not read to its end.
_MOST_OPEN = 10 * (limits.TREE_NESTING + limits.CONDITION_NESTING)
_TOO_DEEP = (
    f"this nests deeper than the limit of {limits.CONDITION_NESTING} brackets, "
    f"or of {limits.TREE_NESTING} blocks"
)


@cache
def grammar(
    name: str, start: str = "start", transformer: Any = None, *, beside: str = __file__
) -> lark.Lark:
    """Return the parser of a grammar that lies `beside` a module. `transformer` is a class.

    Its tables are kept with the bytecode, as building them takes longer than most commands.
    """
    tables = Path(cache_from_source(beside)).with_name(f"{name}.{start}.tables")
    options = {"start": [start], "transformer": transformer and transformer(), "cache": str(tables)}
    return lark.Lark.open(name, rel_to=beside, parser="lalr", propagate_positions=True, **options)


def require_short(text: str, limit: int, what: str) -> None:
    """Raise RulesError if a text has more than `limit` characters."""
    if len(text) > limit:
        raise RulesError(f"{what} passes the limit of {limit:,} characters")


@collector_paused()
def parse_tree(
    parser: lark.Lark,
    text: str,
    names: Mapping[str, str],
    start: str = "start",
    *,
    kind: type[RulescopeError] = RulesError,
) -> lark.Tree[lark.Token]:
    """Parse `text`, or raise an error of this `kind` that says what was expected and where.

    `names` maps terminals to what the message calls them.
    """
    run: Any = parser.parse_interactive(text, start)
    token, most_open = None, _MOST_OPEN
    try:
        for token in run.iter_parse():
            if token.type == "_ELSE":  # a chain of `else if` is no nesting
                most_open += 2
            if len(run.parser_state.state_stack) > most_open:
                raise _located(kind(_TOO_DEEP), text, token.start_pos or 0)
        return run.feed_eof(token)  # type: ignore[no-any-return]
    except lark.UnexpectedToken as error:
        error.interactive_parser = run
        ended = error.token.type == "$END"
        found = "the end of the text" if ended else repr(str(error.token)[:40])
        position = (error.token.end_pos if ended else error.token.start_pos) or 0
        expected = error.accepts or error.expected
    except lark.UnexpectedCharacters as error:
        found, position, expected = repr(error.char), error.pos_in_stream or 0, error.allowed
        if error.char in "\"'`":
            raise _located(kind(f"this {error.char} is never closed"), text, position) from None
    *others, last = sorted({_describe(parser, terminal, names) for terminal in expected})
    wanted = f"{', '.join(others)} or {last}" if others else last
    raise _located(kind(f"expected {wanted}, found {found}"), text, position)


@contextmanager
def pointing_at(syntax: Syntax, text: str) -> Iterator[None]:
    """Give each error that the block raises without a place the position of `syntax` in `text`."""
    try:
        yield
    except RulescopeError as error:
        if error.line is None:
            start = syntax if isinstance(syntax, lark.Token) else syntax.meta
            _located(error, text, getattr(start, "start_pos", 0))
        raise


def _describe(parser: lark.Lark, terminal: str, names: Mapping[str, str]) -> str:
    """Return what a message calls a terminal."""
    if terminal in ("$END", "<END-OF-FILE>"):
        return "the end of the text"
    if terminal in names:
        return names[terminal]
    pattern = parser.get_terminal(terminal).pattern
    word = pattern.value if pattern.type == "str" else terminal.strip("_").replace("_", " ").lower()
    return repr(word)


def _located(error: RulescopeError, text: str, position: int) -> RulescopeError:
    """Set the error's line, column and excerpt from a position in the text, and return it."""
    line_start = text.rfind("\n", 0, position) + 1
    error.line = text.count("\n", 0, position) + 1
    error.column = position - line_start + 1
    before = printable(text[max(line_start, position - _EXCERPT_REACH) : position])
    after = printable(text[position : position + _EXCERPT_REACH].partition("\n")[0].rstrip())
    error.excerpt = f"  {before}{after}\n  {' ' * len(before)}^"
    return error
