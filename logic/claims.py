"""States what is to be proved about two sides, each rules or a model, and on which inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..core.errors import RulesError, listing, suggestion
from ..core.figures import counted
from .conditions import Missing, features_read
from .features import Boolean, Category, Feature, Label, Number, Target, is_whole
from .outcomes import Outcome
from .printer import print_kind
from .rules import Rules
from .scope import KIND_NAMES
from .spelling import spell_label, spell_name
from .verdict import Status, Value, Verdict, answers_in_words

_MOST_SHOWN = 4


@dataclass(frozen=True)
class Side:
    """Describes one side of a claim: its features, those that it uses, and its classes.

    A side that does not declare its features, such as a formula, takes the other side's. The
    features in `of_any_kind` are those that it only tests for a gap.
    """

    name: str
    features: tuple[Feature, ...]
    used: frozenset[str]
    target: Target
    declares: bool = True
    default: Outcome = None
    unnamed_classes: bool = False
    of_any_kind: frozenset[str] = frozenset()
    abstains: bool = False

    @classmethod
    def of(cls, name: str, rules: Rules) -> "Side":
        """Describe rules that give classes."""
        if rules.target.is_number:
            rules.require_classes("a comparison of classes")
        used = frozenset(feature.name for feature in rules.used_features)
        declares, unnamed = rules.declares_features, rules.target.classes == (0, 1)
        tests = (part for part in rules.parts_in_use if not isinstance(part, Missing))
        any_kind = frozenset() if declares else used.difference(*map(features_read, tests))
        target, default = rules.target, rules.default
        return cls(
            name, rules.features, used, target, declares, default, unnamed, any_kind, rules.abstains
        )

    @classmethod
    def of_model(cls, name: str, features: tuple[Feature, ...], target: Target) -> "Side":
        """Describe a model, which is taken to use every feature."""
        if target.is_number:
            raise RulesError(f"{name} gives numbers, so rules about it give numbers or ranges")
        unnamed = target.classes == tuple(range(len(target.classes)))
        used = frozenset(feature.name for feature in features)
        return cls(name, features, used, target, unnamed_classes=unnamed)


@dataclass(frozen=True)
class Claim:
    """States that no input makes the two sides give a pair of classes in `violations`.

    A pair holds positions among the first and the second side's classes. Only inputs on which all
    `assumptions` give 1 count, and none on which the first side gives a class in `unclaimed`.
    `text` is the claim as a clause, and `failure` what happens where it fails.
    """

    first: Side
    second: Side
    features: tuple[Feature, ...]
    violations: frozenset[tuple[int, int]]
    text: str
    assumptions: tuple[Rules, ...] = ()
    notes: tuple[str, ...] = ()
    unclaimed: frozenset[int] = frozenset()
    failure: str = "the claim fails"

    @property
    def claimed(self) -> list[int]:
        """Return the positions of the first side's classes that the claim speaks of."""
        return [at for at in range(len(self.first.target.classes)) if at not in self.unclaimed]

    def assuming(self, assumption: Rules, words: str) -> "Claim":
        """Return the claim limited to inputs where `assumption` gives 1. `words` end its text."""
        if set(assumption.target.classes) != {0, 1}:
            raise RulesError("an assumption is a formula, or rules with the classes 0 and 1")
        known = {feature.name: feature for feature in self.features}
        for feature in assumption.used_features:
            if feature.name not in known:
                hint = suggestion(feature.name, known)
                raise RulesError(f"neither side has the feature {feature.name!r}{hint}")
        assumptions = (*self.assumptions, with_features(assumption, self.features))
        return replace(self, assumptions=assumptions, text=self.text + words)

    def verdict(self, status: Status, reason: str, *notes: str) -> Verdict:
        """Return a verdict on this claim that has no counterexample."""
        return Verdict(status=status, claim=self.text, reason=reason, notes=(*notes, *self.notes))

    def refuted(self, values: Mapping[str, Value], first: int, second: int) -> Verdict:
        """Return the verdict for a counterexample that was replayed on both sides.

        `first` and `second` are the positions of the classes that the sides gave.
        """
        answers = {
            side.name: side.target.classes[at] if at >= 0 else None
            for side, at in ((self.first, first), (self.second, second))
        }
        verdict = self.verdict("refuted", "the input was replayed on both sides")
        finding = f"on this input, {answers_in_words(answers)}"
        return replace(verdict, finding=finding, counterexample=dict(values), answers=answers)


def claim_about(first: Side, second: Side, *, implies: bool = False) -> Claim:
    """Return the claim that both sides give the same class.

    With `implies`, the second must agree only where the first is true or, for rules that are not a
    formula, where the first does not give its default. Nothing is claimed where rules abstain.
    """
    if first.name == second.name:
        first = replace(first, name=f"the first {first.name}")
        second = replace(second, name=f"the second {second.name}")
    ours, theirs = first.target.classes, second.target.classes
    claimed = ours
    if implies and not (first.abstains and first.default is None):
        is_binary = set(ours) == {0, 1} or (first.default is None and len(ours) == 2)
        if not is_binary and first.default is None:
            raise RulesError(f"{first.name} has no true class to imply from; put the rules first")
        unclaimed = 0 if set(ours) == {0, 1} else ours[0] if is_binary else first.default
        claimed = tuple(label for label in ours if label != unclaimed)
    counterpart, notes = match_classes(first, second, claimed)
    violations = frozenset(
        (ours.index(label), at)
        for label in claimed
        for at, other in enumerate(theirs)
        if counterpart[label] != other
    )
    text = f"{first.name} and {second.name} give the same class on every input"
    failure = f"{first.name} and {second.name} give different classes"
    if implies:
        classes = " or ".join(map(spell_label, claimed)) or "a class other than its default"
        wrong = {spell_label(theirs[at]) for _, at in violations}
        given = wrong.pop() if len(wrong) == 1 else "another class"
        text = f"{second.name} gives {classes} wherever {first.name} does"
        text += ", and the same one" if len(claimed) > 1 else ""
        failure = f"{second.name} gives {given} although {first.name} says {classes}"
    if answering := [side.name for side in (first, second) if side.abstains]:
        text += f", apart from the inputs that {' or '.join(answering)} does not answer"
    silent = frozenset(at for at, label in enumerate(ours) if label not in claimed)
    features = shared_features(first, second)
    return Claim(first, second, features, violations, text, (), notes, silent, failure)


def covers_no_input(claim: str, used: Sequence[Feature], *, is_assumed: bool) -> RulesError:
    """Return the error for a claim about no input at all, whose proof would only hide a mistake.

    `used` are the features that its conditions test. `is_assumed` says that no input meets the
    assumptions alone.
    """
    cause = "what is assumed never holds" if is_assumed else "its own condition is never met"
    limited = [f for f in used if getattr(f, "range", None) or isinstance(f, Category)]
    declared = "; ".join(f"{spell_name(f.name)}: {_in_brief(f)}" for f in limited[:_MOST_SHOWN])
    hint = f" ({declared})" if declared else ""
    return RulesError(f"no input is covered by the claim that {claim}: {cause}{hint}")


def _in_brief(feature: Feature) -> str:
    values = getattr(feature, "values", None) or ()
    return counted(len(values), "category", "categories") if values else print_kind(feature)


def with_features(rules: Rules, features: Sequence[Feature]) -> Rules:
    """Return the same rules declared over other features, and without `only within ranges`."""
    if rules.features == tuple(features) and not rules.only_within_ranges:
        return rules
    return replace(rules, features=tuple(features), only_within_ranges=False)


def shared_features(first: Side, second: Side) -> tuple[Feature, ...]:
    """Return the features of both sides, with ranges intersected and categories united.

    A number is whole if either side says so.
    """
    if second.declares and (not first.declares or len(second.features) > len(first.features)):
        first, second = second, first
    ours = {feature.name: feature for feature in first.features}
    theirs = {feature.name: feature for feature in second.features}
    foreign = [name for name in theirs if name in second.used and name not in ours]
    if foreign and first.declares and not (second.declares and first.used <= theirs.keys()):
        hint = suggestion(foreign[0], ours)
        raise RulesError(f"{second.name} uses {listing(foreign)}, which {first.name} lacks{hint}")
    return tuple(
        _merged(ours[name], feature, first, second) if name in ours and name in theirs else feature
        for name, feature in (ours | theirs).items()
    )


def _merged(ours: Feature, theirs: Feature, first: Side, second: Side) -> Feature:
    """Combine two declarations of one feature. Raise RulesError if they contradict each other."""
    name, or_missing = ours.name, ours.or_missing or theirs.or_missing
    if first.declares and not second.declares:
        or_missing = ours.or_missing
    if name in first.of_any_kind or name in second.of_any_kind:
        return replace(theirs if name in first.of_any_kind else ours, or_missing=or_missing)
    match ours, theirs:
        case Number(), Number():
            ranges = [f.range for f in (ours, theirs) if isinstance(f, Number) and f.range]
            whole = is_whole(ours) or is_whole(theirs)
            if not ranges:
                return Number(name, None, or_missing, whole)
            low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
            if low > high:
                raise RulesError(f"the two ranges of {name!r} do not overlap")
            return Number(name, (low, high), or_missing, whole)
        case Category(values=some), Category(values=others):
            if some and others and not set(some) & set(others):
                cause = f"{listing(some)} against {listing(others)}"
                raise RulesError(f"the two sides share no category of {name!r}: {cause}")
            is_open = not some or (second.declares and not others)
            values = None if is_open else tuple(dict.fromkeys([*(some or ()), *(others or ())]))
            return Category(name, values, or_missing)
        case Boolean(), Boolean():
            return Boolean(name, or_missing)
        case (Boolean(), Number(range=None | (0, 1))) | (Number(range=None | (0, 1)), Boolean()):
            number_side, number = (first, ours) if isinstance(ours, Number) else (second, theirs)
            if not number_side.declares or getattr(number, "range", None):
                return Boolean(name, or_missing)
    raise RulesError(
        f"{name!r} is {KIND_NAMES[type(ours)]} in {first.name}, "
        f"but {KIND_NAMES[type(theirs)]} in {second.name}"
    )


def match_classes(
    first: Side, second: Side, claimed: Sequence[Label]
) -> tuple[dict[Label, Label], tuple[str, ...]]:
    """Map each class of the first side to one of the second, by name or else by position.

    Also return the note that tells the user of a match by position.
    """
    ours, theirs = first.target.classes, second.target.classes
    spelled = {str(label): label for label in theirs}
    names, claimed_names = set(map(str, ours)), set(map(str, claimed))
    is_part_of_theirs = claimed_names <= spelled.keys() and (
        not first.declares or len(claimed) < len(ours)
    )
    if (
        names == spelled.keys()
        or is_part_of_theirs
        or (not second.declares and names > spelled.keys())
    ):
        return {label: spelled.get(str(label), label) for label in ours}, ()
    if len(ours) == len(theirs) and (first.unnamed_classes or second.unnamed_classes):
        pairs = dict(zip(ours, theirs, strict=True))
        listed = ", ".join(f"{spell_label(a)} as {spell_label(b)}" for a, b in pairs.items())
        return pairs, (f"Classes are matched by position: {listed}.",)
    cause = f"{first.name} has {listing(ours)}, and {second.name} has {listing(theirs)}"
    if first.unnamed_classes and len(claimed) < len(ours):
        cause += f'; name the implied class: if ... then {spell_label(theirs[0])} else "any"'
    raise RulesError(f"the classes do not fit: {cause}")
