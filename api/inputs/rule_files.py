"""Rules from wherever the user keeps them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.errors import OptionError, RulesError, errors_in
from ...files.paths import FilePath, is_path
from ...files.text import read_text
from ...logic.features import Feature
from ...logic.parser import parse_rules
from ...logic.pla import PartialRules, is_pla, parse_pla
from ...logic.rules import Rules

RulesSource = Rules | FilePath | Any
"""Rules, a sympy formula, or the path or the text of rules, a formula or a PLA."""

_LONGEST_NAME = 40


def load_rules(
    path: FilePath, *, output_index: int | None = None, encoding: str | None = None
) -> Rules:
    """Read a `.rules` file, a formula, the JSON export, or the on-set of one output of a PLA."""
    return as_rules(Path(path), encoding, output_index=output_index)


def as_rules(
    source: RulesSource,
    encoding: str | None = None,
    *,
    features: Iterable[Feature] = (),
    output_index: int | None = None,
) -> Rules:
    return as_partial_rules(source, encoding, features=features, output_index=output_index).rules


def as_partial_rules(
    source: RulesSource,
    encoding: str | None = None,
    *,
    features: Iterable[Feature] = (),
    output_index: int | None = None,
    lenient: bool = False,
) -> PartialRules:
    """With a PLA's don't-cares. `features` give their kinds to the names that a formula uses."""
    if isinstance(source, Rules):
        return PartialRules(source, None)
    if is_sympy(source):
        return PartialRules(Rules.from_sympy(source), None)
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected rules, their text or a path, found a {type(source).__name__}")
    is_file = is_path(source, word_is_text=True)
    with errors_in(os.fspath(source) if is_file else "the rules given as text"):
        text = read_text(source, encoding) if is_file else str(source)
        if is_pla(text):
            return parse_pla(text, output_index, lenient=lenient)
        if is_file and Path(source).suffix.lower() == ".pla":
            raise RulesError("the PLA lacks its .i and .o lines")
        return PartialRules(parse_rules(text, features), None)


def is_sympy(source: object) -> bool:
    return "sympy" in sys.modules and isinstance(source, sys.modules["sympy"].Basic)


def name_of(source: RulesSource, otherwise: str) -> str:
    """What to call rules or a model in a sentence."""
    if is_path(source, word_is_text=True):
        return Path(str(source)).name
    is_short = isinstance(source, str) and len(source) <= _LONGEST_NAME and "\n" not in source
    return f"'{source}'" if is_short else otherwise
