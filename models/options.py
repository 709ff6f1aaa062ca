"""What the user states about a model, beyond what the model says itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.choices import Scores
from ..core.errors import OptionError
from ..logic.features import Label

Inputs = int | Sequence[str] | None
"""How many inputs a model has, or their names, where it does not say so itself."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Holds the options that every command with a model shares, checked against each other."""

    classes: Sequence[Label] | None = None
    argmin: bool = False
    inputs: Inputs = None
    scores: Scores | None = None
    threshold: float | None = None
    positive: Label | None = None
    categorical: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.threshold is None:
            if self.positive is not None and self.scores != "value":
                raise OptionError("--positive names the class of --threshold, so give that too")
        elif self.argmin:
            raise OptionError("give --threshold or --argmin, not both")
        elif not math.isfinite(self.threshold):
            raise OptionError(f"--threshold takes a finite number, not {self.threshold}")
        elif self.scores != "value" and not 0 < self.threshold < 1:
            raise OptionError(f"--threshold is a probability between 0 and 1, not {self.threshold}")

    @property
    def categorical_columns(self) -> list[str]:
        """Return the names in `categorical`, which may be a single one."""
        names = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        return list(map(str, names))

    def require_no_categories(self) -> None:
        """Raise OptionError if columns are declared categorical, though there is no table."""
        if self.categorical_columns:
            raise OptionError("--categorical names columns of --data, so give that too")
