"""Runs rules on a table a chunk at a time, so that a file of any size fits in memory."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd

from ..core.errors import DataError, OptionError, warn
from ..core.figures import counted
from ..logic.categories import categories_of, reads_gap_words
from ..logic.evaluate import NO_PREDICTION, Evaluator, amounts_at, classes_at, leaves_reached
from ..logic.features import Category
from ..logic.nodes import Leaf
from ..logic.rules import Rules
from .categories import CategoryCheck
from .csv_output import write_csv
from .output import replacing
from .paths import FilePath
from .reading import Reading
from .tables import Data, Kinds, open_table

_BYTES_IN_MEMORY = 1 << 24


class RuleInputs:
    """Opens a table, and reads the columns that rules use. `kinds` says how, for each column."""

    def __init__(self, rules: Rules, data: Data, reading: Reading) -> None:
        self._rules, self._names = rules, [feature.name for feature in rules.used_features]
        self.table = open_table(data, reading, [*rules.feature_by_name])
        columns = self.table.matching(self._names, "the rules")
        self.kinds: Kinds = dict(zip(columns, map(type, rules.used_features), strict=True))
        self.check = CategoryCheck("the rules", forgiving=not self.table.has_types)

    def among(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a column for each feature in use, under its name and with its categories read."""
        frame = rows[[*self.kinds]].set_axis(self._names, axis=1)
        for name, known in categories_of(self._rules).items():
            gaps = reads_gap_words(self._rules, name)
            frame[name] = self.check.check_for_rules(frame[name], known, may_be_missing=gaps)
        return frame


@dataclass(frozen=True)
class Predictions:
    """Holds rules and a table, which is read only when the predictions are asked for."""

    rules: Rules
    data: Data
    reading: Reading
    keep: Sequence[str] = ()
    show_rule: bool = False
    show_points: bool = False
    output: FilePath | None = None

    def to_frame(self) -> pd.DataFrame:
        result = pd.concat(self._chunks(), ignore_index=True)
        result = result.astype(dict.fromkeys(result.columns.drop("rule", errors="ignore"), object))
        index = self.data.index if isinstance(self.data, pd.DataFrame) else result.index
        return result.infer_objects().set_axis(index)

    def to_dict(self) -> dict[str, Any]:
        if self.output is not None:
            raise OptionError("predict writes CSV to a file; give --json or --output, not both")
        columns = self.to_frame().astype(object).items()
        return {str(name): list(cells.where(cells.notna(), None)) for name, cells in columns}

    def write(self, otherwise: IO[bytes]) -> None:
        """Write CSV to the output or else to this stream, and only if every row can be read."""
        if self.output is not None:
            with replacing(self.output) as file:
                write_csv(self._chunks(), file)
            return
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as spool:
            write_csv(self._chunks(), spool)
            spool.seek(0)
            shutil.copyfileobj(spool, otherwise)

    def _chunks(self) -> Iterator[pd.DataFrame]:
        """Yield the result for each chunk of the table, and warn once at the end."""
        rules = self.rules
        own_columns = {"prediction", "rule"} if self.show_rule else {"prediction"}
        scores = rules.scores if self.show_points else ()
        if self.show_points and not scores:
            raise OptionError("--show-points goes with a scorecard, and these rules have no score")
        if clash := own_columns.intersection(score.name for score in scores):
            raise OptionError(f"the output has its own column {clash.pop()!r}; rename that score")
        own_columns.update(score.name for score in scores)
        if clash := own_columns.intersection(self.keep):
            raise OptionError(f"cannot keep the column {clash.pop()!r}: the output has its own")
        inputs = RuleInputs(rules, self.data, self.reading)
        table, kinds = inputs.table, inputs.kinds
        kept = dict.fromkeys(table.matching(dict.fromkeys(self.keep), "--keep"), Category)
        # A row of empty cells is an input only if the rules let every feature be missing.
        keep_empty = bool(kinds) and all(feature.or_missing for feature in rules.features)
        extras = table.chunks(kept, keep_empty=keep_empty) if kept else None
        rule_numbers = np.cumsum([isinstance(node, Leaf) for node in rules.nodes])
        rows = outside = gaps = 0
        for chunk in table.chunks(kinds, keep_empty=keep_empty, untrimmed=kinds):
            leaves = leaves_reached(rules, frame := inputs.among(chunk))
            result = next(extras) if extras else pd.DataFrame()
            if rules.target.is_number:
                result["prediction"] = amounts = amounts_at(rules, frame, leaves)
                gaps += int(np.isnan(amounts[leaves != NO_PREDICTION]).sum())
            else:
                labels = pd.Index(rules.target.classes, dtype=object)
                result["prediction"] = pd.Categorical.from_codes(classes_at(rules, leaves), labels)
            if self.show_rule:
                result["rule"] = pd.arrays.IntegerArray(
                    rule_numbers[leaves], leaves == NO_PREDICTION
                )
            for score in scores:
                points = Evaluator(frame, rules.used_concepts).points(score)
                result[score.name] = pd.Series(points).convert_dtypes().array
            rows, outside = rows + len(leaves), outside + int((leaves == NO_PREDICTION).sum())
            yield result
        if not rows:
            raise DataError("the table has no rows", source=table.name)
        inputs.check.warn()
        if outside:
            lie, get = ("lies", "gets") if outside == 1 else ("lie", "get")
            share = f"{outside:,} of {counted(rows, 'row')}"
            warn(f"{share} {lie} outside the rules' ranges, and {get} no prediction")
        if gaps:
            share = f"{gaps:,} of {counted(rows, 'row')}"
            warn(f"no prediction for {share}, as a sum meets a missing value")
