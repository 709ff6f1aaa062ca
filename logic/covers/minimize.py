"""Turns rules into the least equivalent list of conjunctions, and checks that by SAT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.figures import counted
from ...core.results import Result
from ..claims import Claim, Side, claim_about
from ..conditions import conjuncts
from ..features import Boolean, Label
from ..printer import print_body
from ..rules import Rules
from ..ruleset import Rule
from ..sat.compare import compare_rules
from .cubes import Cube, bits_of
from .least import Cover, least_cover
from .of_rules import RuleSpace

_SHARE_FOR_THE_CHECK = 0.25


@dataclass(frozen=True)
class Minimization(Result):
    """Holds minimised rules, which a SAT solver has proved equal to the input.

    Attributes
    ----------
    rules : Rules
        One rule for each term, and a default.
    limit : str or None
        Why the result is not known to be optimal, or None if it is.

    Examples
    --------
    >>> import rulescope as rs
    >>> result = rs.minimize("a & b | a & ~b | c")
    >>> result.terms, result.literals, result.optimal
    (2, 2, True)
    """

    rules: Rules
    limit: str | None

    _added = ("terms", "literals", "optimal")
    _renamed: ClassVar = {"rules": "text"}

    @property
    def terms(self) -> int:
        """The number of conjunctions."""
        return self.rules.leaves - 1

    @property
    def literals(self) -> int:
        """The number of tests in all the terms."""
        return sum(len(conjuncts(rule.condition)) for rule in self.rules.as_list())

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no DNF over the input's tests has fewer terms."""
        return self.limit is None

    def __str__(self) -> str:
        size = f"{counted(self.terms, 'term')}, {counted(self.literals, 'literal')}"
        least = self._what_is_least() if self.optimal else f"Fewer may do: {self.limit}"
        # `not x > 3` may have become `x <= 3`, which differs on a gap.
        is_complete = all(f.or_missing or isinstance(f, Boolean) for f in self.rules.features)
        gaps = "" if is_complete else "\n# No value is missing, unless its feature is declared so."
        return f"{print_body(self.rules)}\n# {size}, proved equal to the input. {least}.{gaps}"

    def _what_is_least(self) -> str:
        """Return no more than was proved. New tests, or the order of classes, may save terms."""
        are_flags = all(feature == Boolean(feature.name) for feature in self.rules.features)
        subject = "DNF" if len(self.rules.target.classes) <= 2 else "DNF of any one class"
        return f"No {subject}{'' if are_flags else ' over the same tests'} has fewer terms"


def minimize_rules(rules: Rules, care: Sequence[Rules], effort: Effort) -> Minimization:
    """Return rules in which each class but the default has its least DNF.

    They agree with `rules` on every input where all of `care` give 1.
    """
    default = default_class(rules)
    cases: list[Rule] = []
    covers: list[Cover] = []
    with effort.reserving(_SHARE_FOR_THE_CHECK):
        space = RuleSpace(rules, care, effort)
        for label in rules.target.classes:
            if label != default:
                with space.function(label) as function:
                    covers.append(least_cover(function, effort))
                cases += [space.rule(cube, label) for cube in sorted_cubes(covers[-1].cubes)]
    concepts = rules.concepts if not space.is_complete else ()
    result = Rules.from_list(rules.features, rules.target, cases, default, concepts=concepts)
    if rules.only_within_ranges:
        result = replace(result, only_within_ranges=True)
    limits = [cover.limit for cover in covers if cover.limit]
    if not space.is_complete:
        limits.append("sums are taken as unrelated tests")
    _check(rules, result, care, effort)
    return Minimization(result, next(iter(limits), None))


def default_class(rules: Rules) -> Label:
    """Return the class that is left to `else`.

    Of two classes it is the false one, so that a written PLA lists the least on-set.
    """
    classes = rules.target.classes
    if len(classes) != 2:
        return classes[classes.index(rules.default)]
    return classes[1 - classes.index(rules.true_class("a cover"))]


def sorted_cubes(cubes: Sequence[Cube]) -> list[Cube]:
    """Sort cubes for printing: by their variables, with true before false."""
    return sorted(cubes, key=lambda cube: [bit ^ 1 for bit in bits_of(cube)])


def equivalence(rules: Rules, result: Rules, care: Sequence[Rules]) -> Claim:
    """Return the claim that minimised rules equal their input wherever all of `care` give 1."""
    claim = claim_about(Side.of("the input", rules), Side.of("the result", result))
    for part in care:
        claim = claim.assuming(part, " that matters")
    return claim


def _check(rules: Rules, result: Rules, care: Sequence[Rules], effort: Effort) -> None:
    """Prove the result equal to the input. Raise LimitError if there is no time left for that."""
    claim = equivalence(rules, result, care)
    effort.resume()
    verdict = compare_rules(claim, rules, result, effort, may_be_vacuous=True)
    if verdict.status == "unknown":
        raise LimitError(f"the result could not be checked: {verdict.reason}")
    if not verdict:
        raise AssertionError(f"a fault in rulescope made the minimised rules differ:\n{verdict}")
