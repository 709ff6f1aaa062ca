"""Chooses the categories that a trained network may name, so that it holds no identifiers."""

import re
from typing import Any

import pandas as pd

from ..logic.dates import has_date
from ..logic.privacy import may_be_names

_FEWEST_ROWS = 2
_FEWEST_ROWS_AMONG_NAMES, _LEAST_SHARE_AMONG_NAMES = 10, 0.01
# An e-mail or IP address, a long hexadecimal key, or as many digits as a telephone number has.
_IDENTIFIER = re.compile(r"\S@\S+\.\w|(\d{1,3}\.){3}\d|[0-9a-fA-F]{16}|(\d[ ()./-]{0,2}){9}")


def shared_categories(column: "pd.Series[Any]") -> list[str]:
    """Return the categories that enough rows share, but for those that look like identifiers."""
    counts = column.value_counts()
    counts, least = counts[counts > 0], float(_FEWEST_ROWS)
    if may_be_names(len(counts), int(column.count())):
        least = max(_FEWEST_ROWS_AMONG_NAMES, _LEAST_SHARE_AMONG_NAMES * len(column))
    common = counts.index[counts >= least]
    return sorted(value for value in common if has_date(value) or not _IDENTIFIER.search(value))
