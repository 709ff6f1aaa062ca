"""What reading the boosters of XGBoost and of LightGBM has in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import PPoly

from ..curves import Curve
from ..graph import UnreadableModel
from ..symbolic import nonlinear
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, is_constant
from ..symbolic.tensor import Tensor, required_lookup

_SIGNED_SQUARE = Curve.of_pieces(PPoly([[-1, 1], [2, 0], [-1, 0]], [-1, 0, 1]))

LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda margins: margins,
    "sigmoid": lambda margins: nonlinear.activation(margins, "sigmoid"),
    "softmax": lambda margins: nonlinear.softmax(margins, 1),
    "exp": lambda margins: nonlinear.activation(margins, "exp"),
    "softplus": lambda margins: nonlinear.activation(margins, "softplus"),
    "square": lambda margins: nonlinear.activation(margins, _SIGNED_SQUARE),
}
"""The functions that make a booster's output from its margins."""


def link_of(objective: str, objectives: Mapping[str, str]) -> str:
    """Return the link under which an objective is listed, or raise UnreadableModel."""
    for link, names in objectives.items():
        if objective in names.split():
            return link
    raise UnreadableModel(f"rulescope does not know its objective {objective!r}")


def coded(
    builder: Builder, inputs: Sequence[Element], categories: Mapping[int, Sequence[Any]]
) -> list[Element]:
    """Replace each category by its position among the known ones, or by NaN if it has none."""

    def codes(values: Any, known: Sequence[Any]) -> Any:
        positions = pd.Index(known, dtype=object).get_indexer(pd.Index(values, dtype=object))
        return np.where(positions < 0, np.nan, positions)

    results = list(inputs)
    for at, known in categories.items():
        if len(known) and is_constant(inputs[at]):
            results[at] = codes([inputs[at]], known)[0]
        elif len(known):
            lookup = required_lookup(builder, inputs[at])
            results[at] = Lookup(lookup.key, codes(lookup.values, known))
    return results
