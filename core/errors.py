"""Every error and warning that rulescope raises on purpose."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RulescopeError(Exception):
    """The root of all our errors. Its text reads `source, line, column: cause`."""

    def __init__(
        self,
        cause: str,
        *,
        source: str | None = None,
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.source = source
        self.line = line
        self.column = column
        self.excerpt = excerpt

    def __str__(self) -> str:
        parts = [
            self.source,
            self.line and f"line {self.line}",
            self.column and f"column {self.column}",
        ]
        place = ", ".join(str(part) for part in parts if part)
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n{self.excerpt}" if self.excerpt else message


class RulesError(RulescopeError):
    """Rules that cannot be parsed, built or exported."""


class GrammarError(RulescopeError):
    """A grammar that cannot be read or used."""


class ModelError(RulescopeError):
    """A model that cannot be loaded or asked for classes."""


class DataError(RulescopeError):
    """A table that cannot be read, or that does not fit the model or the rules."""


class FileError(RulescopeError):
    """A file that cannot be opened, decoded or written."""


class OptionError(RulescopeError):
    """An option with a value that makes no sense."""


class LimitError(RulescopeError):
    """Work that met a limit of time or size before it had a result."""


class RulescopeWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def warn(message: str) -> None:
    warnings.warn(message, RulescopeWarning, stacklevel=2)


@contextmanager
def errors_in(source: str | None, kind: type[RulescopeError] = RulescopeError) -> Iterator[None]:
    """Name `source` in errors of one kind, raised by code that knows only the content."""
    try:
        yield
    except kind as error:
        error.source = error.source or source
        raise


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted for a message."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: object, known: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a few."""
    by_spelling = {str(value).casefold(): value for value in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    if nearest:
        return f"; did you mean {by_spelling[nearest[0]]!r}?"
    return f"; known: {listing(by_spelling.values())}" if by_spelling else ""
