"""Opens a grammar or a machine, given as a file, as text or as an object."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.errors import OptionError, errors_in
from ..files.npz import holds_arrays
from ..files.paths import is_path
from ..files.text import read_text
from .dsl import parse_grammar
from .grammar import Grammar
from .lark_grammar import LarkGrammar
from .machine import Machine
from .recognizer import Recognizer
from .sampling import labelled_sample, require_strings
from .saved import load_machine
from .spelling_out import labelled_texts
from .terminals import productions_of

GrammarSource = Machine | str | os.PathLike[str]
"""A machine, the text of a grammar, or the path of either."""


def name_of(source: object, otherwise: str) -> str:
    """Return the file name of `source`, or `otherwise` if it is not a path."""
    return Path(str(source)).name if is_path(source) else otherwise


class Language:
    """Holds a `machine` or else a Lark `grammar`, and names its source in any later error."""

    def __init__(self, source: GrammarSource, encoding: str | None, start: str | None) -> None:
        self.machine: Machine | None = None
        self.grammar: LarkGrammar | None = None
        self._name = str(source) if is_path(source) else "the grammar given as text"
        if isinstance(source, Machine):
            self.machine = source
        elif not isinstance(source, str | os.PathLike):
            raise OptionError(f"expected a grammar or a machine, found a {type(source).__name__}")
        elif is_path(source) and holds_arrays(source):
            self.machine = load_machine(source)
        else:
            with errors_in(self._name):
                path = Path(source) if is_path(source) else None
                text = read_text(source, encoding) if path else str(source)
                self.grammar = parse_grammar(text, start or "start", path)

    @cached_property
    def productions(self) -> Grammar:
        """The language in plain productions over an alphabet."""
        if self.machine:
            return self.machine.productions
        assert self.grammar
        with errors_in(self._name):
            return productions_of(self.grammar)

    def accepts(self, text: str) -> bool:
        return self.machine.accepts(text) if self.machine else self.derives(text)

    def derives(self, text: str) -> bool:
        """Tell whether the grammar, or that of the machine, gives a text."""
        if self.grammar and not self.grammar.has_empty_terminal:
            return self.grammar.accepts(text)
        return self._recognizer.accepts_text(text)

    def sample(self, counts: tuple[int, int], longest: int, seed: int) -> dict[str, bool]:
        """Return accepted and rejected texts with their labels."""
        with errors_in(None if self.machine else self._name):
            grammar = self.grammar
            if grammar and not (grammar.is_of_literals or grammar.has_empty_terminal):
                return labelled_texts(grammar, counts, longest, seed)
            require_strings(self.productions, longest)
        return labelled_sample(self.productions, *counts, longest, seed)

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.productions)


def is_language(source: Any, encoding: str | None, start: str | None) -> bool:
    """Return whether `source` is a grammar or a machine, and not strings or a black box."""
    if not is_path(source):
        return isinstance(source, str | Machine)
    if (suffix := Path(source).suffix.lower()) in (".onnx", ".xlsx", ".parquet", ".csv", ".tsv"):
        return False
    if suffix == ".lark" or holds_arrays(source):
        return True
    lines = ("".join(line.split()).lstrip("?!") for line in read_text(source, encoding).split("\n"))
    return any(line.startswith(f"{start or 'start'}:") for line in lines)
