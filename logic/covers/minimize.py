"""Turns rules into the least equivalent list of conjunctions, and checks that by SAT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.effort import Effort
from ...core.errors import LimitError
from ..claims import Claim, Side, claim_about
from ..conditions import conjuncts
from ..features import Label
from ..rules import Rules
from ..ruleset import Rule
from ..sat.compare import compare_rules
from .cubes import Cube, bits_of
from .least import Cover, least_cover
from .of_rules import RuleSpace

_SHARE_FOR_THE_CHECK = 0.25


@dataclass(frozen=True)
class Minimum:
    """Holds minimised rules.

    `limit` says why the number of terms is not known to be the least, and is None if it is.
    """

    rules: Rules
    limit: str | None

    @property
    def terms(self) -> int:
        return self.rules.leaves - 1

    @property
    def literals(self) -> int:
        return sum(len(conjuncts(rule.condition)) for rule in self.rules.as_list())


def minimize_rules(rules: Rules, care: Sequence[Rules], effort: Effort) -> Minimum:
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
    return Minimum(result, next(iter(limits), None))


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
        claim = claim.assuming(part, "that matters")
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
