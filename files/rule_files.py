"""Loads rules from a file, from text, or from a Python object."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import OptionError, RulesError, errors_in, warn
from ..logic.exports.provenance import Provenance, read_provenance
from ..logic.features import Feature
from ..logic.parser import parse_rules
from ..logic.pla import PartialRules, is_pla, parse_pla
from ..logic.rules import Rules
from .paths import FilePath, is_path, suffix_of
from .text import read_text

RulesSource = Rules | FilePath | Any
"""Rules, a sympy formula, or the path or the text of rules, a formula or a PLA."""

_LONGEST_NAME = 40


def as_rules(
    source: RulesSource,
    encoding: str | None = None,
    *,
    features: Iterable[Feature] = (),
    output_index: int | None = None,
) -> Rules:
    """Return the rules that a source holds. Of a PLA, that is the on-set."""
    return as_partial_rules(source, encoding, features=features, output_index=output_index).rules


def as_partial_rules(
    source: RulesSource,
    encoding: str | None = None,
    *,
    features: Iterable[Feature] = (),
    output_index: int | None = None,
    lenient: bool = False,
) -> PartialRules:
    """Return the rules that a source holds, with the don't-cares if it is a PLA.

    `features` give their kinds to the names that a formula uses.
    """
    if isinstance(source, Rules):
        return PartialRules(source, None)
    if is_sympy(source):
        return PartialRules(Rules.from_sympy(source), None)
    with _text_of(source, encoding) as text:
        return _parse(text, source, features, output_index, lenient=lenient)


def as_rules_with_provenance(
    source: RulesSource, encoding: str | None, output_index: int | None
) -> tuple[Rules, Provenance | None]:
    """Return the rules of a source or of an `Extraction`, and where they came from if known."""
    if isinstance(provenance := getattr(source, "provenance", None), Provenance):
        return source.rules, provenance  # type: ignore[union-attr]
    if not isinstance(source, str | os.PathLike):
        return as_rules(source), None
    with _text_of(source, encoding) as text:
        rules = _parse(text, source, (), output_index).rules
    try:
        return rules, read_provenance(text, rules)
    except RulesError as error:
        warn(f"the origin in {name_of(source, 'the rules')} is left out: {error.cause}")
        return rules, None


@contextmanager
def _text_of(source: RulesSource, encoding: str | None) -> Iterator[str]:
    """Yield a file's text or the text itself, and name the source in the block's errors."""
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected rules, their text or a path, found a {type(source).__name__}")
    is_file = is_path(source, word_is_text=True)
    with errors_in(os.fspath(source) if is_file else "the rules given as text"):
        yield read_text(source, encoding) if is_file else str(source)


def _parse(
    text: str,
    source: RulesSource,
    features: Iterable[Feature],
    output_index: int | None,
    *,
    lenient: bool = False,
) -> PartialRules:
    if is_pla(text):
        return parse_pla(text, output_index, lenient=lenient)
    if suffix_of(source) == ".pla":
        raise RulesError("the PLA lacks its .i and .o lines")
    return PartialRules(parse_rules(text, features), None)


def is_sympy(source: object) -> bool:
    """Return whether the source is a sympy expression, without importing sympy."""
    return "sympy" in sys.modules and isinstance(source, sys.modules["sympy"].Basic)


def name_of(source: RulesSource, otherwise: str) -> str:
    """Name rules or a model in a sentence: by the file, a short formula, or `otherwise`."""
    if is_path(source, word_is_text=True):
        return Path(str(source)).name
    is_short = isinstance(source, str) and len(source) <= _LONGEST_NAME and "\n" not in source
    return f"'{source}'" if is_short and not str(source).startswith("if ") else otherwise
