"""Every error and warning that rulescope raises on purpose, and helpers for their messages."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RulescopeError(Exception):
    """The base class of every error that rulescope raises on purpose.

    Its text reads ``source, line, column: cause``, without the parts that are not known.

    Attributes
    ----------
    cause : str
        What is wrong.
    source : str or None
        The file or the argument that holds the fault.
    line, column : int or None
        The place of the fault, counted from 1.
    excerpt : str or None
        The text around that place, with a caret below it.

    Examples
    --------
    >>> import rulescope as rs
    >>> try:
    ...     rs.parse_rules("a & $b")
    ... except rs.RulescopeError as error:
    ...     print(type(error).__name__, error.line, error.column)
    RulesError 1 5
    """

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
    """Raised when rules cannot be parsed, built or exported.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class GrammarError(RulescopeError):
    """Raised when a grammar cannot be read or used.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class ModelError(RulescopeError):
    """Raised when a model cannot be loaded or asked for classes.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class DataError(RulescopeError):
    """Raised when a table cannot be read, or does not fit the model or the rules.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class FileError(RulescopeError):
    """Raised when a file cannot be opened, decoded or written.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class OptionError(RulescopeError):
    """Raised when an option has a value that is not allowed, alone or with the other options.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class LimitError(RulescopeError):
    """Raised when work meets a limit of time or size before it has a result.

    Attributes
    ----------
    cause, source, line, column, excerpt
        As for `RulescopeError`.
    """


class RulescopeWarning(UserWarning):
    """Warns that a result is valid, but that something about it or its input needs a look.

    One example is a category in the data that the rules do not know. To make these warnings errors,
    call ``warnings.simplefilter("error", RulescopeWarning)``.
    """


def warn(message: str) -> None:
    """Issue a RulescopeWarning."""
    warnings.warn(message, RulescopeWarning, stacklevel=2)


@contextmanager
def errors_in(source: str | None, kind: type[RulescopeError] = RulescopeError) -> Iterator[None]:
    """Set `source` on each error of this `kind` that the block raises without one.

    Code that parses content can then leave the name of the file to its caller.
    """
    try:
        yield
    except kind as error:
        error.source = error.source or source
        raise


def listing(values: Iterable[object], most: int = 8) -> str:
    """Return the first `most` values, quoted for a message, and the number of the others."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return the end of a message about an unknown name: the nearest known one, or else a few."""
    by_spelling = {str(value).casefold(): value for value in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    if nearest:
        return f"; did you mean {by_spelling[nearest[0]]!r}?"
    return f"; known: {listing(by_spelling.values())}" if by_spelling else ""
