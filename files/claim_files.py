"""Reads a TOML file of named claims about a model."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import OptionError, errors_in, listing, suggestion
from .paths import FilePath, is_path
from .text import read_text

_SIDES = "policy", "equals", "vnnlib"
_WORDS = {
    bool: "true or false",
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    list: "a list of text",
}

Keys = Mapping[str, tuple[type, ...]]
"""Names options, each with the types that its value may have in TOML."""


class NamedClaim(NamedTuple):
    """Holds a claim as what `verify` takes: any side `before` or `after` the model, and options."""

    name: str
    before: str | None
    after: str | None
    options: dict[str, Any]

    def sides(self, model: Any) -> list[Any]:
        return [side for side in (self.before, model, self.after) if side is not None]


def read_claims(
    path: FilePath, encoding: str | None, kinds: Keys, others: Keys
) -> list[NamedClaim]:
    """Return a claim for each table of the file. Paths in it start from the file's folder.

    Each has a second side or one of the `kinds`. A kind that is among the `others` may join one.
    """
    kinds = dict.fromkeys(_SIDES, (str,)) | dict(kinds)
    with errors_in(os.fspath(path)):
        try:
            tables = tomllib.loads(read_text(path, encoding))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise OptionError(f"this is not valid TOML: {error}") from None
        if not tables:
            raise OptionError('there is no claim; each begins with its name, as in ["My claim"]')
        return [_claim(*entry, Path(path).parent, kinds, others) for entry in tables.items()]


def _claim(name: str, table: Any, folder: Path, kinds: Keys, others: Keys) -> NamedClaim:
    if not isinstance(table, dict):
        raise OptionError(f'{name!r} is no claim; each begins with its name, as in ["My claim"]')
    entries, known = (
        {key.lower().replace("-", "_"): v for key, v in table.items()},
        {**kinds, **others},
    )
    if len(entries) < len(table):
        raise OptionError(f"the claim {name!r} has a key twice")
    for key, value in entries.items():
        if key not in known:
            raise OptionError(
                f"the claim {name!r} has the unknown key {key!r}{suggestion(key, known)}"
            )
        items = value if isinstance(value, list) else []
        is_fit = type(value) in known[key] or (type(value) is int and float in known[key])
        if not is_fit or value in ("", []) or {*map(type, items)} - {str}:
            wanted = " or ".join(_WORDS[kind] for kind in known[key])
            raise OptionError(f"in the claim {name!r}, {key} takes {wanted}, not {value!r}")
    stated = entries.keys() & kinds.keys()
    if len(stated - others.keys() or stated) != 1:
        raise OptionError(f"the claim {name!r} needs just one of {listing(kinds)}")
    for key in entries.keys() & {*_SIDES, "assume"}:
        entries[key] = _beside(entries[key], folder)
    before, after = entries.pop("policy", None), entries.pop("equals", entries.pop("vnnlib", None))
    return NamedClaim(name, before, after, entries | {"implies": True} if before else entries)


def _beside(text: str, folder: Path) -> str:
    """Return rules as they are, and a path as it is seen from the working folder."""
    path = os.path.join(folder, text)
    return (
        os.path.normpath(path) if os.path.exists(path) or is_path(text, word_is_text=True) else text
    )
