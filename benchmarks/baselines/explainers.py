"""Asks Anchors (anchor-exp) for a reason and DiCE (dice-ml) for a change, at their defaults.

Both are given a function from a frame to probabilities, which calls the model directly.
"""

import contextlib
import io
import json
import re

import dice_ml
import numpy as np
import pandas as pd
from anchor.anchor_tabular import AnchorTabularExplainer
from raiutils.exceptions import UserConfigValidationException


class Anchors:
    def __init__(self, probabilities, table):
        self._probabilities, self._columns = probabilities, list(table.columns)
        texts = table.select_dtypes(exclude="number")
        self._known = {name: np.array(sorted(set(table[name])), object) for name in texts}
        names = {self._columns.index(name): list(known) for name, known in self._known.items()}
        self._explainer = AnchorTabularExplainer([0, 1], self._columns, self._encoded(table), names)

    def reason(self, row):
        """Return the anchor for a frame of one row as a formula, and how many columns it has."""
        np.random.seed(0)
        anchor = self._explainer.explain_instance(self._encoded(row)[0], self._predict)
        tests = []
        for text in anchor.names():
            name, is_category, value = text.partition(" = ")
            if is_category:
                tests.append(f"{name} = {json.dumps(value)}")
            else:
                tests.append(re.sub(r"^(\S+) < (\S+) <=", r"\2 > \1 and \2 <=", text))
        return " and ".join(tests) or "true", len(set(anchor.features()))

    def _encoded(self, table):
        codes = {name: np.searchsorted(known, table[name]) for name, known in self._known.items()}
        return table.assign(**codes).to_numpy(float)

    def _predict(self, points):
        columns = dict(zip(self._columns, points.T, strict=True))
        texts = {name: known[columns[name].astype(int)] for name, known in self._known.items()}
        return self._probabilities(columns | texts).argmax(axis=1)


class Dice:
    def __init__(self, probabilities, table, method):
        self.predict_proba, self._method = probabilities, method
        numbers = list(table.select_dtypes("number"))
        labelled = table.assign(answer=self.predict(table))
        data = dice_ml.Data(dataframe=labelled, continuous_features=numbers, outcome_name="answer")
        self._dice = dice_ml.Dice(data, dice_ml.Model(model=self, backend="sklearn"), method=method)

    def predict(self, table):
        return self.predict_proba(table).argmax(axis=1)

    def change(self, row):
        """Return the changed values for a frame of one row, or None if DiCE finds none."""
        np.random.seed(0)
        seed = {"random_seed": 0} if self._method == "random" else {}
        try:
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                found = self._dice.generate_counterfactuals(
                    row, 1, desired_class="opposite", **seed
                )
        except UserConfigValidationException:
            return None
        (example,) = found.cf_examples_list
        sparse = example.final_cfs_df_sparse
        changed = (example.final_cfs_df if sparse is None else sparse).iloc[0]
        values = {
            name: float(changed[name]) if pd.api.types.is_number(own) else changed[name]
            for name, own in row.iloc[0].items()
        }
        return {name: value for name, value in values.items() if value != row.iloc[0][name]}
