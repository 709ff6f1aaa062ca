"""What each framework's adapter tells about a model, and how it runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Array
from ..core.choices import Scores
from ..core.errors import DataError, ModelError, RulescopeError
from ..logic.features import Category, Feature, Label
from ..logic.frames import spell_value
from .gaps import GapKinds, Gaps, distinct_gaps
from .symbolic.checking import Reading


@dataclass(frozen=True)
class Signature:
    """Holds what a model says about its inputs and classes. None is something it does not say.

    `kinds`, `categories` and `codes` go by the position of the input. `codes` are the categories
    that the model takes as numbers. `likely_width` is a hint for when there is no table.
    """

    names: tuple[str, ...] | None = None
    width: int | None = None
    likely_width: int | None = None
    shape: tuple[int, ...] | None = None  # of its one input tensor, with -1 for the rows
    kinds: Mapping[int, type[Feature]] = field(default_factory=dict)
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    codes: frozenset[int] = frozenset()
    whole_numbers: frozenset[int] = frozenset()
    codes_apart: bool = False  # the codes have input tensors of their own
    numbers_only: bool = False
    any_names: bool = False  # it gets the columns under their names, and picks its own
    classes: tuple[Label, ...] | None = None
    target: str | None = None

    @property
    def texts(self) -> list[int]:
        """Return the positions of the categories that are not codes."""
        return [at for at, kind in self.kinds.items() if kind is Category and at not in self.codes]


@dataclass(frozen=True)
class Shown:
    """Holds what a table shows of a model's inputs, by position.

    `values` gives an input's distinct values as text, or None if they are not known. Those of an
    input that is `typed` as pandas categories are its type's, in their order.
    """

    width: int = 0
    values: Callable[[int], Sequence[str] | None] = lambda _: None
    typed: Collection[int] = ()


@dataclass(frozen=True)
class Ending:
    """Holds what a model's structure says about its scores.

    Attributes
    ----------
    meaning, evidence
        What the scores are, or None if it does not say, and the reason in a few words.
    cut
        The score is one column of wider ones, and so means nothing by itself.
    weighted_sum
        The scores come from a linear layer, and so are no labels.
    mirrored
        The two scores are one decision function, first negated and then as it is.
    one_winner
        The scores are those of rival classes, even if they do not add up to 1.
    opaque
        No structure shows even that the model is a classifier, as with a plain function.
    own_rule
        How the model makes its label, in words, if not from the largest score.
    output
        The name of the output that is read, if there are others that could be meant.
    """

    meaning: Scores | None = None
    evidence: str = ""
    cut: bool = False
    weighted_sum: bool = False
    mirrored: bool = False
    one_winner: bool = False
    opaque: bool = False
    own_rule: str = ""
    output: str | None = None


class Outputs(NamedTuple):
    """Holds a model's own labels and its scores, where it has them, with a row for each row."""

    labels: npt.NDArray[Any] | None
    scores: npt.NDArray[Any] | None

    @property
    def numbers(self) -> npt.NDArray[Any]:
        """Return the scores, or raise ModelError if there are none."""
        if self.scores is None:
            raise ModelError("the model gives only labels, and no scores")
        return self.scores

    @classmethod
    def of_array(cls, values: npt.NDArray[Any]) -> "Outputs":
        """Take an only output as scores if it holds numbers, and else as labels."""
        content = pd.api.types.infer_dtype(values.ravel()) if values.dtype == object else ""
        if content in ("floating", "decimal", "mixed-integer-float", "integer"):
            is_whole = content == "integer" and not pd.isna(values).any()
            values = np.where(pd.isna(values), np.nan, values).astype(int if is_whole else float)
        return cls(None, values) if values.dtype.kind in "biuf" else cls(values, None)


class Runner(ABC):
    """Runs one framework's models on typed frames whose columns are the inputs, in order.

    The model gets `gaps` for what is missing, each the first of its column's `gap_kinds`.
    """

    signature: Signature
    is_row_by_row = False  # its library is known to answer each row alone, and always alike
    has_dear_calls = False  # a call costs as much as thousands of rows
    gaps: Gaps = MappingProxyType({})
    gap_kinds: GapKinds = MappingProxyType({})
    _gaps_met: GapKinds = MappingProxyType({})

    @abstractmethod
    def ending(self, frame: pd.DataFrame) -> Ending:
        """Read what the scores mean. The rows serve only to trace the model's structure."""

    @abstractmethod
    def run(self, frame: pd.DataFrame) -> Outputs:
        """Return the model's outputs as they are."""

    @abstractmethod
    def read(self, features: Sequence[Feature]) -> Reading:
        """Run the model on symbols. Raises UnreadableModel if that cannot be done."""

    def gets(self, frame: pd.DataFrame, untouched: pd.DataFrame) -> bool:
        """Tell whether `run` is sure to give the model just these untouched rows for a frame."""
        return False

    def run_untouched(self, rows: pd.DataFrame) -> Outputs | None:
        """Return the outputs on the user's own columns, or None if it takes no such rows."""
        return None

    def signature_for(self, shown: Shown) -> Signature:
        """Return the signature, with all that shows only beside a table."""
        return self.signature

    def learn(self, frame: pd.DataFrame, untouched: pd.DataFrame | None) -> None:
        """Note what a table's gaps were, so that the model gets them as they came.

        A file of text has no `untouched` rows, since it has no types.
        """
        met, kinds = dict(self._gaps_met), {}
        for at, name in enumerate(map(str, frame)):
            if untouched is not None:
                own = untouched.iloc[:, at][frame[name].isna().to_numpy()]
                own = own if own.dtype == object else own.drop_duplicates()
                met[name] = distinct_gaps([*met.get(name, ()), *own.array])
            kinds[name] = distinct_gaps(self.gaps_for(at, frame[name], met.get(name, ())))
        self._gaps_met, self.gap_kinds = met, kinds
        self.gaps = {name: values[0] for name, values in kinds.items() if values}

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        """Return what an input may get for a gap, where the user's rows have had those `met`."""
        return ()

    def with_gaps(self, gaps: Gaps) -> Self:
        """Return the same runner, which gives the model these values for some columns' gaps."""
        other = copy(self)
        other.gaps = {**self.gaps, **gaps}
        return other

    def serialised(self) -> bytes | None:
        """Return the model as its framework saves it, if that needs no pickle."""
        return None


def as_label(value: Any) -> Label:
    """Return a class as plain text or an integer. False and true are 0 and 1, and 2.0 is 2."""
    whole_float = isinstance(value, float | np.floating) and value.is_integer()
    if whole_float or isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return spell_value(value)


def as_numbers(frame: pd.DataFrame) -> Array:
    """Return a typed frame as a matrix, in which each category is the number that it spells."""
    numbers = frame.copy(deep=False)
    for name, column in frame.select_dtypes("category").items():
        codes = np.array([*map(code_of, column.cat.categories), np.nan])[column.cat.codes]
        if (is_text := np.isnan(codes) & column.notna().to_numpy()).any():
            text = column[is_text].iloc[0]
            raise DataError(f"the model takes {name!r} as numeric codes, and it holds {text!r}")
        numbers[name] = codes
    return numbers.to_numpy(np.float64)


def code_of(category: Any) -> float:
    """Return the number that a category spells, or NaN. False and true are 0 and 1."""
    try:
        return float(category)
    except ValueError:
        return {"false": 0.0, "true": 1.0}.get(category.lower(), np.nan)


@contextmanager
def running_users_code() -> Iterator[None]:
    """Turn whatever the block raises into a ModelError."""
    try:
        yield
    except RulescopeError:
        raise
    except Exception as error:
        cause = f"the model fails on these rows: {type(error).__name__}: {error}"
        raise ModelError(cause) from error
