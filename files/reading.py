"""Defines the options for reading a user's files. It loads no heavy library."""

from dataclasses import dataclass

from ..core.choices import DecimalMark
from ..core.errors import OptionError


@dataclass(frozen=True)
class Reading:
    """Holds what the user said about how files are written. None leaves it to the file.

    `header` says whether tables of facts and triples begin with one. Other tables always do.
    `totals` says whether rows that look like totals are left out, `sheet` which sheet of a workbook
    is read, and `min_confidence` what the confidence of a triple must reach.
    """

    encoding: str | None = None
    decimal: DecimalMark | None = None
    header: bool | None = None
    totals: bool | None = None
    sheet: str | None = None
    min_confidence: float | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
