"""Defines the options for reading a user's files. It loads no heavy library."""

from dataclasses import dataclass

from ..core.choices import DecimalMark
from ..core.errors import OptionError


@dataclass(frozen=True)
class Reading:
    """Holds what the user said about how files are written. None leaves it to the file.

    `header` says whether tables of facts and triples begin with one. Other tables always do.
    """

    encoding: str | None = None
    decimal: DecimalMark | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
