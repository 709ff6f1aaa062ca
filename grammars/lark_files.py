"""Has Lark load a grammar: resolve its imports, and join each terminal into one expression."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

import lark
from lark import load_grammar

from ..core import limits
from ..core.errors import GrammarError, RulescopeError, suggestion
from ..files.text import read_text
from ..logic.syntax import parse_tree, pointing_at

loader: Any = load_grammar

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
_MOST_IMPORTS = 100


def require_short(size: int, what: str) -> None:
    if size > limits.GRAMMAR_CHARACTERS:
        raise GrammarError(f"{what} passes the limit of {limits.GRAMMAR_CHARACTERS:,} characters")


def load_definitions(text: str, path: Path) -> Any:
    """Return Lark's definitions of the rules and the terminals, with the imported ones."""
    imports, names = count(1), []

    def imported(folder: Any, name: str) -> tuple[str, str]:
        if next(imports) > _MOST_IMPORTS:
            raise GrammarError(f"it imports over {_MOST_IMPORTS} files, or one imports itself")
        if isinstance(folder, str) and Path(folder, name).is_file():
            names.append(name)
            _require_short_when_joined(content := read_text(Path(folder, name)), name)
            return str(Path(folder, name)), content
        if not (files("lark") / "grammars" / name).is_file():
            with pointing_at_name(Path(name).stem, text):
                hint = "" if folder else "; a file of your own is imported as .NAME"
                raise GrammarError(f"there is no {name} to import{hint}")
        raise FileNotFoundError  # so that Lark goes on to its own files

    builder = loader.GrammarBuilder(import_paths=[imported])
    try:
        _require_short_when_joined(text, "the grammar")
        builder.load_grammar(text, str(path.absolute()))
        return builder.build()
    except RecursionError:
        raise GrammarError("the nesting passes the limit that Lark can load") from None
    except (lark.LarkError, AssertionError, ValueError) as error:
        cause = str(error).split("\n")[0].rstrip(": ")
    if re.search(r"at line \d", cause):
        ebnf = (files("lark") / "grammars" / "lark.lark").read_text("utf-8")
        if not names:
            parse_tree(lark.Lark(ebnf, parser="lalr"), text, _TERMINALS, kind=GrammarError)
        raise GrammarError(f"Lark cannot read {names[-1] if names else 'it'}: {cause}")
    name = found[1] or found[2] if (found := re.search(r"'(\w+)'|defined: (\w+)", cause)) else ""
    with pointing_at_name(name, text):
        if "used but not defined" in cause:
            raise GrammarError(
                f"{name} is not defined{suggestion(name, map(str, builder._definitions))}"
            )
        raise GrammarError(f"Lark refuses the grammar: {cause}")


@contextmanager
def pointing_at_name(name: str, text: str) -> Iterator[None]:
    """Point an error at where a name or a literal is defined in the text, or else first stands."""
    try:
        yield
    except RulescopeError:
        word = rf"(?<!\w){re.escape(name)}(?!\w)"
        places = rf"^[ \t]*[?!]*({word})", rf"^(?![ \t]*(?://|#)).*?({word})"
        if found := name and next(filter(None, (re.search(p, text, re.M) for p in places)), None):
            with pointing_at(lark.Token("", "", found.start(1)), text):
                raise
        raise


def pattern_of(terminal: Any) -> str:
    """Return the regular expression that Lark makes of a terminal's tree."""
    for first, last in (part.children for part in terminal.find_data("range")):
        if first == '"^"' or last == '"]"':
            raise GrammarError("Lark misreads this range; escape it in a /[class]/")
    try:
        joining = loader.PrepareLiterals() * loader.TerminalTreeToPattern()
        return str(joining.transform(loader.nr_deepcopy_tree(terminal)).to_regexp())
    except (lark.LarkError, RecursionError) as error:
        cause = str(getattr(error, "orig_exc", error)).split("\n")[0]
        raise GrammarError(f"Lark refuses it: {cause or 'a range joins two characters'}") from None


def _require_short_when_joined(text: str, name: str) -> None:
    """Refuse terminals that multiply each other, which Lark would take for ever to write out."""
    require_short(len(text), name)
    definitions = loader._parse_grammar(text, name).find_data("term")
    leaves = {term.children[0]: list(term.scan_values(bool))[1:] for term in definitions}
    sizes: dict[str, int] = {}

    def size(terminal: str) -> int:
        if terminal not in sizes:
            sizes[terminal] = 1  # which ends any recursion, and Lark then names it
            sizes[terminal] += sum(
                len(leaf) if isinstance(leaf, str) else size(leaf.name)
                for leaf in leaves.get(terminal, ())
            )
        return sizes[terminal]

    require_short(sum(map(size, leaves)), "written out, this")
