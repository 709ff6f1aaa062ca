"""Opens a certificate, and refuses each value that is not of the type that its place needs."""

import gzip
import json
import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

FORMAT, VERSIONS = "rulescope certificate", (1, 2)
MOST_BYTES = 256_000_000
T = TypeVar("T")


class Damaged(Exception):
    """A file is not a certificate or not a model, so nothing was checked."""


class Rejected(Exception):
    """The certificate does not prove its claim for this model."""


class Unreadable(Rejected):
    """The model holds a step that the checker does not know."""


def load(path: str) -> dict[str, Any]:
    return parse(read(path, MOST_BYTES + 1))


def read(path: str, most_bytes: int) -> bytes:
    """Return the content of a file, which is packed with gzip if its name ends in `.gz`."""
    try:
        with gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb") as file:
            return file.read(most_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise Damaged(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def parse(content: bytes) -> dict[str, Any]:
    """Return a certificate's entries, without the one that names its format."""
    if len(content) > MOST_BYTES:
        raise Damaged(f"it passes the limit of {MOST_BYTES:,} bytes")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"it is no certificate, or is cut short or damaged: {error}") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise Damaged("it is JSON, but no certificate")
    if (version := document.get("version")) not in VERSIONS:
        raise Damaged(f"its version is {brief(version)}, and this checker reads 1 and 2")
    return document


@contextmanager
def reading(part: str) -> Iterator[None]:
    """Raise Damaged, naming the part, if the block meets an entry of the wrong shape."""
    try:
        yield
    except (TypeError, ValueError, LookupError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise Damaged(f"{part} is damaged: {cause}") from None


def entries(value: Any, *names: str, **defaults: Any) -> list[Any]:
    """Return an object's entries of these names, of which it may have no others."""
    if unknown := typed(value, dict).keys() - {*names, *defaults}:
        raise ValueError(f"it has the unknown entry {brief(min(unknown))}")
    return [*(value[name] for name in names), *map(value.get, defaults, defaults.values())]


def typed(value: Any, kind: type[T]) -> T:
    """Return the value if it has just this type."""
    if type(value) is not kind:
        raise ValueError(f"{brief(value)} is no {kind.__name__}")
    return value


def number(value: Any) -> float:
    """Return a finite number as a float64."""
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{brief(value)} is no finite number")
    return float(value)


def position(value: Any, among: Sequence[Any]) -> int:
    """Return a position in a list, counted from 0."""
    if not 0 <= typed(value, int) < len(among):
        raise ValueError(f"{value} is not a position in a list of {len(among)}")
    return int(value)


def distinct(values: Any) -> list[Any]:
    """Return a list of texts or integers in which nothing stands twice."""
    if not {*map(type, typed(values, list))} <= {str, int} or len({*values}) < len(values):
        raise ValueError(f"{brief(values)} is no list of distinct names")
    return list(values)


def spelled(value: Any) -> str:
    """Return a value as JSON, in which nothing can hide text or move the cursor."""
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return text.removesuffix(".0")
    return text if text.isprintable() else json.dumps(value)


def brief(value: Any) -> str:
    """Return the start of a value, for a message."""
    return text if len(text := spelled(value)) <= 60 else f"{text[:60]}..."
