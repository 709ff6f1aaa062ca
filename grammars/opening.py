"""Opens a grammar or a machine, given as a file, as text or as an object."""

import os
from pathlib import Path
from typing import Any

from ..core.errors import OptionError, errors_in
from ..files.npz import holds_arrays
from ..files.paths import is_path
from ..files.text import read_text
from .dsl import parse_grammar
from .grammar import Grammar
from .machine import Machine
from .saved import load_machine

GrammarSource = Machine | str | os.PathLike[str]
"""A machine, the text of a grammar, or the path of either."""


def name_of(source: object, otherwise: str) -> str:
    """Return the file name of `source`, or `otherwise` if it is not a path."""
    return Path(str(source)).name if is_path(source) else otherwise


def as_language(source: GrammarSource, encoding: str | None) -> Grammar | Machine:
    """Return the machine or grammar that `source` is, names or spells out."""
    if isinstance(source, Machine):
        return source
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected a grammar or a machine, found a {type(source).__name__}")
    if is_path(source) and holds_arrays(source):
        return load_machine(source)
    with errors_in(os.fspath(source) if is_path(source) else "the grammar given as text"):
        return parse_grammar(read_text(source, encoding) if is_path(source) else str(source))


def as_grammar(source: GrammarSource | Grammar, encoding: str | None) -> Grammar:
    """Return the grammar of `source`, converting a machine to its productions."""
    language = source if isinstance(source, Grammar) else as_language(source, encoding)
    return language.productions if isinstance(language, Machine) else language


def is_language(source: Any, encoding: str | None) -> bool:
    """Return whether `source` is a grammar or a machine, and not strings or a black box."""
    if not is_path(source):
        return isinstance(source, str | Machine)
    if (suffix := Path(source).suffix.lower()) in (".onnx", ".xlsx", ".parquet", ".csv", ".tsv"):
        return False
    if suffix == ".lark" or holds_arrays(source):
        return True
    lines = ("".join(line.split()).lstrip("?!") for line in read_text(source, encoding).split("\n"))
    return any(line.startswith("start:") for line in lines)
