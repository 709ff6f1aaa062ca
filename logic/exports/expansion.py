"""Limits the size of exports that must write out each named part at every use."""

from ...core import limits
from ...core.errors import RulesError
from ..conditions import Concept, Condition, features_read, parts, scores_read
from ..nodes import Leaf, splits_of
from ..ruleset import RuleSet


def require_expandable(rules: RuleSet, form: str, *, with_failed_tests: bool) -> None:
    """Raise RulesError if the rules pass a limit once every path and named part is written out.

    `form` names the export in the message. `with_failed_tests` says that it also repeats, on each
    path, the tests that fail there.
    """
    concepts: dict[str, tuple[int, int]] = {}

    def size_and_depth(condition: Condition) -> tuple[int, int]:
        if isinstance(condition, Concept):
            return concepts[condition.name]
        in_scores = (test for score in scores_read(condition) for test in score.tests)
        inner = [size_and_depth(part) for part in (*parts(condition), *in_scores)]
        own = max(1, len(features_read(condition)))
        return own + sum(size for size, _ in inner), 1 + max((d for _, d in inner), default=0)

    def checked(condition: Condition) -> tuple[int, int]:
        size, depth = size_and_depth(condition)
        if depth > limits.CONDITION_NESTING:
            raise RulesError(
                f"{form} has no named parts, and without them these conditions nest deeper than "
                f"the limit of {limits.CONDITION_NESTING}"
            )
        return size, depth

    for name, condition in rules.used_concepts.items():
        concepts[name] = checked(condition)
    paths = [int(isinstance(node, Leaf)) for node in rules.nodes]
    written = [0] * len(rules.nodes)
    for index, split in reversed(list(splits_of(rules.nodes))):
        paths[index] = paths[split.then] + paths[split.otherwise]
        repeats = paths[index] if with_failed_tests else paths[split.then]
        below = written[split.then] + written[split.otherwise]
        written[index] = below + repeats * checked(split.test)[0]
    if written[0] > limits.WRITTEN_OUT_CONDITIONS:
        raise RulesError(
            f"written out as {form}, these rules pass the limit of "
            f"{limits.WRITTEN_OUT_CONDITIONS:,} conditions; export them to python or json"
        )
