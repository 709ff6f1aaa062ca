"""`Rules`, the public class: a `RuleSet` that can also predict, print and convert itself.

The evaluator, the printer and the converters work on `RuleSet`, so they lie below this module.
Those that need pandas, sympy or jinja2 are imported on first use.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from ..core.figures import counted
from .conditions import Condition
from .features import Feature, Label, Target
from .nodes import Leaf, NodeList
from .outcomes import Outcome
from .printer import print_rules
from .ruleset import RuleSet

if TYPE_CHECKING:
    import numpy.typing as npt
    import pandas as pd
    import sympy


@dataclass(frozen=True, repr=False)
class Rules(RuleSet):
    """An immutable rule list, scorecard, decision tree or formula, with its features.

    Rules come from `extract`, `load_rules` and `parse_rules`, and are validated when built.
    `str(rules)` gives text that parses back to an equal value.

    Attributes
    ----------
    features : tuple of Number, Category or Boolean
        The input columns, each with its `name`.
    target : Target
        The `name` of what is predicted, and its `classes`. For a regressor `is_number` is true.
    nodes : tuple of Split or Leaf
        The tests and the outcomes, with the root first.
    concepts : tuple of (str, Condition)
        The conditions that `let` names.
    scores : tuple of Score
        The sums of points that a scorecard's rules compare, each with its `name` and `lines`.
    abstains : bool
        Whether a rule gives no answer.
    only_within_ranges : bool
        Whether a row outside the features' ranges gets no prediction.
    declares_features : bool
        False if the features were inferred from their use, as in a bare formula.
    conditions : int
        The size of the rules: each comparison, item of an m-of-n and term of a sum counts 1.
    leaves : int
        The number of rules, the default one included.
    default : str or int or None
        The class of the last `else`, or None for no answer.
    used_features : tuple of Number, Category or Boolean
        The features that a prediction can depend on.

    Examples
    --------
    >>> import rulescope as rs
    >>> rules = rs.parse_rules('if age < 21 or debt > 0.4 then "deny" else "grant"')
    >>> rules
    <Rules for 'class': 2 rules, 2 conditions>
    >>> [feature.name for feature in rules.features], rules.default
    (['age', 'debt'], 'grant')
    """

    @classmethod
    def from_list(
        cls,
        features: Iterable[Feature],
        target: Target,
        rules: Iterable[tuple[Condition, Outcome]],
        default: Outcome,
        *,
        concepts: Iterable[tuple[str, Condition]] = (),
    ) -> Self:
        """Build a rule list, in which the first rule that matches decides.

        Parameters
        ----------
        features : iterable of Number, Category or Boolean
            The input columns.
        target : Target
            The name of what is predicted, and its classes.
        rules : iterable of (Condition, str or int)
            Each rule's condition and class, in order.
        default : str or int
            The class of a row that no rule matches.
        concepts : iterable of (str, Condition), optional
            Named conditions that the rules use. Each may use those before it.

        Returns
        -------
        Rules

        Raises
        ------
        RulesError
            If a condition does not fit the features, or a class is not one of the target's.

        Examples
        --------
        >>> import rulescope as rs
        >>> old = rs.parse_rules("if x > 9 then 2 if x > 5 then 1 else 0")
        >>> first, second, last = old.as_list()
        >>> shorter = rs.Rules.from_list(old.features, old.target, [second], last.label)
        >>> shorter.predict([[3], [10]]).tolist()
        [0, 1]
        """
        nodes = NodeList()
        cases = [(condition, nodes.add(Leaf(label))) for condition, label in rules]
        root = nodes.chain(cases, nodes.add(Leaf(default)))
        return cls(tuple(features), target, nodes.rooted_at(root), tuple(concepts))

    @classmethod
    def from_formula(cls, features: Iterable[Feature], formula: Condition) -> Self:
        """Build rules that give 1 where a condition holds and 0 elsewhere.

        Parameters
        ----------
        features : iterable of Number, Category or Boolean
            The input columns.
        formula : Condition
            The condition, such as that of one rule from `as_list` or `paths`.

        Returns
        -------
        Rules

        Raises
        ------
        RulesError
            If the condition does not fit the features.

        Examples
        --------
        >>> import rulescope as rs
        >>> rules = rs.parse_rules('if x > 9 then "high" else "low"')
        >>> first = next(rules.as_list())
        >>> rs.Rules.from_formula(rules.features, first.condition).predict([[3], [10]]).tolist()
        [0, 1]
        """
        return cls.from_list(features, Target(), [(formula, 1)], 0)

    @classmethod
    def from_sympy(cls, formula: "sympy.Basic", features: Iterable[Feature] = ()) -> Self:
        """Build rules that give 1 where a sympy formula holds and 0 elsewhere.

        Parameters
        ----------
        formula : sympy.Basic
            A Boolean expression over symbols and linear comparisons.
        features : iterable of Number, Category or Boolean, optional
            Declared features. The symbols that `to_sympy` gives to their tests, such as
            ``x is missing``, are read as those tests. Other symbols take their kind from their use.

        Returns
        -------
        Rules

        Raises
        ------
        RulesError
            If the expression is not Boolean, or compares a sum that is not linear.

        Examples
        --------
        >>> import rulescope as rs
        >>> from sympy.abc import a, x
        >>> rs.Rules.from_sympy(a & (x > 3)).predict([[True, 5], [True, 2]]).tolist()
        [1, 0]
        """
        from .from_sympy import from_sympy

        declared = tuple(features)
        rules = cls.from_formula(*from_sympy(formula, declared))
        return replace(rules, declares_features=bool(declared))

    def to_sympy(self) -> "dict[Label, sympy.Basic]":
        """Return, for each class, the sympy expression that holds where the rules give it.

        Returns
        -------
        dict of {str or int: sympy.Basic}
            A number or a Boolean is the symbol of its name. A test of a category or of a missing
            value is a Boolean symbol named by its text, such as ``colour = "red"``. Rules that
            give numbers have one entry instead, a ``Piecewise`` under the target's name.

        Raises
        ------
        RulesError
            If the rules pass a limit of size once their named parts are written out.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.parse_rules("at least 2 of (a, b, c)").to_sympy()[1]
        (a & b) | (a & c) | (b & c)
        """
        from .to_sympy import to_sympy

        return to_sympy(self)

    def predict(self, rows: "pd.DataFrame | npt.ArrayLike") -> "npt.NDArray[Any]":
        """Return the class of each row, or its number.

        A category is its exact text, so letter case and spaces count.

        Parameters
        ----------
        rows : pandas.DataFrame or array-like of shape (rows, features)
            A frame's columns match the features by name, and an array's by position.

        Returns
        -------
        numpy.ndarray
            One class for each row, or None where the rules give no answer. Rules that are
            `only_within_ranges` give none outside them.
            Rules for a number give floats, with NaN where they have no prediction.

        Raises
        ------
        DataError
            If a column is absent, or holds a value that its feature cannot take.

        Examples
        --------
        >>> import rulescope as rs
        >>> rules = rs.parse_rules('if age < 21 or debt > 0.4 then "deny" else "grant"')
        >>> rules.predict([[19, 0.1], [40, 0.1]]).tolist()
        ['deny', 'grant']
        """
        from .evaluate import predict

        return predict(self, rows)

    def __str__(self) -> str:
        return print_rules(self)

    def __repr__(self) -> str:
        rules, conditions = counted(self.leaves, "rule"), counted(self.conditions, "condition")
        return f"<Rules for {self.target.name!r}: {rules}, {conditions}>"

    def _repr_html_(self) -> str:
        from .exports.html import to_html

        return to_html(self)
