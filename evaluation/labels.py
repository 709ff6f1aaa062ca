"""Matches a table's true labels with a model's classes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..logic.features import Label
from ..logic.spelling import FALSE_WORDS, TRUE_WORDS

NO_LABEL = -2
OTHER_LABEL = -3


def label_positions(labels: "pd.Series[Any]", classes: Sequence[Label]) -> Indices:
    """Return each label's position among the classes, NO_LABEL if it is missing, or OTHER_LABEL.

    A label that is no class as it stands may still be one in another spelling, as `Yes` is 1.
    """
    exact = {str(label): at for at, label in enumerate(classes)}
    loose = {_normalised(label): at for at, label in enumerate(classes)}
    found = [exact.get(v, loose.get(_normalised(v), OTHER_LABEL)) for v in labels.cat.categories]
    return np.array([*found, NO_LABEL], np.intp)[labels.cat.codes]


def _normalised(label: Label) -> str:
    word = re.sub(r"(?<=\d)[.,]0+$", "", str(label).strip().casefold())
    return "1" if word in TRUE_WORDS else "0" if word in FALSE_WORDS else word
