"""Reads the value of `--classes`."""

import csv
import json
import re

from ..core.errors import OptionError
from ..logic.features import Label
from .text import read_text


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
