"""What the user states about a model, beyond what the model says itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..logic.features import Label

Inputs = int | Sequence[str] | None
"""How many inputs a model has, or their names, where it does not say so itself."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Holds the options that every command with a model shares."""

    classes: Sequence[Label] | None = None
    argmin: bool = False
    inputs: Inputs = None
