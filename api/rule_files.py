"""Rules from wherever the user keeps them."""

import os
import re
from collections.abc import Iterable

from ..files.paths import FilePath
from ..files.text import read_text
from ..logic.errors import RulesError, blaming
from ..logic.features import Feature
from ..logic.parser import parse_rules
from ..logic.rules import Rules

RulesSource = Rules | FilePath
"""Rules, the path of a file of them, or their text."""

_PATH_LIKE = re.compile(r"[^\n&|~()<>=\"`]*(\.[A-Za-z]\w*|/[^\n&|~()<>=\"`]*)")


def load_rules(path: FilePath, *, encoding: str | None = None) -> Rules:
    """Read a `.rules` file, a file that holds a formula, or the JSON export."""
    return _load(path, encoding, ())


def as_rules(
    source: RulesSource, encoding: str | None = None, features: Iterable[Feature] = ()
) -> Rules:
    """`features` give their kinds to the names that a formula uses."""
    if isinstance(source, Rules):
        return source
    if not isinstance(source, str | os.PathLike):
        raise RulesError(f"expected rules, their text or a path, found a {type(source).__name__}")
    if isinstance(source, str) and not os.path.exists(source) and not _PATH_LIKE.fullmatch(source):
        with blaming("the rules given as text"):
            return parse_rules(source, features)
    return _load(source, encoding, features)


def _load(path: FilePath, encoding: str | None, features: Iterable[Feature]) -> Rules:
    with blaming(os.fspath(path)):
        return parse_rules(read_text(path, encoding), features)
