"""Reads a TOML file of named claims about a model."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import OptionError, errors_in, listing, suggestion
from .paths import FilePath, is_path
from .text import read_text

_NUMBER = "a number", (int, float)
_TEXT = "text in quotes", (str,)
_KINDS = {
    "policy": _TEXT,
    "equals": _TEXT,
    "vnnlib": _TEXT,
    "ignores": ("a column or a list of columns", (str, list)),
    "increasing": _TEXT,
    "decreasing": _TEXT,
}
_OPTIONS = {
    "near": _NUMBER,
    "tolerance": _NUMBER,
    "assume": _TEXT,
    "threshold": _NUMBER,
    "positive": ("a class", (str, int)),
    "time_limit": _NUMBER,
}


class NamedClaim(NamedTuple):
    """Holds a claim as what `verify` takes: any side `before` or `after` the model, and options."""

    name: str
    before: str | None
    after: str | None
    options: dict[str, Any]

    def sides(self, model: Any) -> list[Any]:
        return [side for side in (self.before, model, self.after) if side is not None]


def read_claims(path: FilePath, encoding: str | None = None) -> list[NamedClaim]:
    """Return a claim for each table of the file. Paths in it start from the file's folder."""
    with errors_in(os.fspath(path)):
        try:
            tables = tomllib.loads(read_text(path, encoding))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise OptionError(f"this is not valid TOML: {error}") from None
        if not tables:
            raise OptionError('there is no claim; each begins with its name, as in ["My claim"]')
        return [_claim(name, table, Path(path).parent) for name, table in tables.items()]


def _claim(name: str, table: Any, folder: Path) -> NamedClaim:
    if not isinstance(table, dict):
        raise OptionError(f'{name!r} is no claim; each begins with its name, as in ["My claim"]')
    entries, known = (
        {key.lower().replace("-", "_"): v for key, v in table.items()},
        _KINDS | _OPTIONS,
    )
    if len(entries) < len(table):
        raise OptionError(f"the claim {name!r} has a key twice")
    for key, value in entries.items():
        if key not in known:
            raise OptionError(
                f"the claim {name!r} has the unknown key {key!r}{suggestion(key, known)}"
            )
        items = value if isinstance(value, list) else []
        if type(value) not in known[key][1] or value in ("", []) or {*map(type, items)} - {str}:
            raise OptionError(f"in the claim {name!r}, {key} takes {known[key][0]}, not {value!r}")
    if len(entries.keys() & _KINDS.keys() or entries.keys() & {"near"}) != 1:
        raise OptionError(
            f"the claim {name!r} needs just one of {listing(_KINDS)}, or 'near' alone"
        )
    for key in entries.keys() & {"policy", "equals", "vnnlib", "assume"}:
        entries[key] = _beside(entries[key], folder)
    before, after = entries.pop("policy", None), entries.pop("equals", entries.pop("vnnlib", None))
    return NamedClaim(name, before, after, entries | {"implies": True} if before else entries)


def _beside(text: str, folder: Path) -> str:
    """Return rules as they are, and a path as it is seen from the working folder."""
    path = os.path.join(folder, text)
    return (
        os.path.normpath(path) if os.path.exists(path) or is_path(text, word_is_text=True) else text
    )
