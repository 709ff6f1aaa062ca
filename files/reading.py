"""Defines the options for reading a user's files, and reads `--classes`. It loads nothing heavy."""

import csv
import json
import re
from dataclasses import dataclass

from ..core.choices import DecimalMark
from ..core.errors import OptionError
from ..logic.features import Label
from .text import read_text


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


def read_class_names(option: str | None) -> list[Label] | None:
    """Return the names in a list with commas between, or in the JSON file that it names."""
    if option is None:
        return None
    if not option.lower().endswith(".json"):
        rows = csv.reader(option.splitlines(), skipinitialspace=True)
        names = [name.strip() for row in rows for name in row]
        are_integers = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in names)
        return [int(name) if are_integers else name for name in names]
    try:
        listed = json.loads(read_text(option))
    except (RecursionError, ValueError) as error:
        raise OptionError(f"damaged JSON: {error}", source=option) from None
    if not isinstance(listed, list) or not all(isinstance(name, str | int) for name in listed):
        raise OptionError('expected a list of names, such as ["no", "yes"]', source=option)
    return listed
