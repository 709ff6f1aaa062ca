"""The part of `verify` that has a model: opens it, states the query and runs the prover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.effort import Effort
from ..core.errors import ModelError, OptionError, RulesError, errors_in, listing
from ..evaluation.number_audit import require_same_kind
from ..files.tables import Reading
from ..files.text import read_text
from ..logic.claims import with_features
from ..logic.features import Label
from ..logic.frames import match_columns
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.spelling import spell_label
from ..logic.vnnlib import parse_vnnlib
from ..models.interpretation import positive_position
from ..models.options import ModelOptions
from ..proofs.agreement import Agreement
from ..proofs.certificates.recorder import Recorder
from ..proofs.copies import Kind, TwoCopies, in_words
from ..proofs.domain import Domain
from ..proofs.near import SameClass, prove_near, robustness_queries
from ..proofs.properties import OutputProperty
from ..proofs.prover import Prover
from ..proofs.query import Query
from ..proofs.ranges import WithinRanges
from ..proofs.scope import require_an_input
from ..proofs.sides import Subject, claim_between, how_read, require_known_categories
from ..proofs.verdict import ModelVerdict
from .inputs.domains import Opened, open_on_domain, open_on_property
from .inputs.models import name_of_model
from .inputs.rule_files import RulesSource, as_rules, name_of


@dataclass(frozen=True, kw_only=True)
class ModelClaims:
    """Holds the options of `verify` that every claim about a model shares."""

    options: ModelOptions
    reading: Reading
    effort: Effort
    data: Any
    target: str | None
    boolean: bool
    box: Any
    assume: RulesSource | None
    near: float | None
    every_input: bool
    recorder: Recorder | None

    def agreement(
        self,
        sources: Sequence[Any],
        loaded: Sequence[PartialRules | None],
        *,
        implies: bool,
        tolerance: float | None,
    ) -> ModelVerdict:
        """Hold a model against rules or another model. `loaded` has None for each model."""
        like = next((each.rules for each in loaded if each), None)
        opened = self._open([s for s, each in zip(sources, loaded, strict=True) if not each], like)
        models, subjects = iter(opened.models), []
        for source, each, place in zip(sources, loaded, ("first", "second"), strict=True):
            if each:
                subjects.append(
                    Subject(name_of(source, f"the {place} side"), each.rules, each.care)
                )
            else:
                subjects.append(
                    Subject(
                        name_of(source, "the model" if like else f"the {place} model"), next(models)
                    )
                )
        if like is not None and like.target.is_number:
            names = [
                each.name for each in sorted(subjects, key=lambda each: each.value is not like)
            ]
            return self._within_ranges(like, (names[0], names[1]), opened, tolerance)
        for model in opened.models:
            model.require_classes("this claim")
        if tolerance is not None:
            raise OptionError(
                "--tolerance goes with rules that give numbers, and these sides give classes"
            )
        claim = claim_between(
            *subjects, implies=implies, where=opened.where, inputs=opened.features
        )
        for assumption in self._assumptions(Domain(claim.features)):
            claim = claim.assuming(assumption, self._assumed.lstrip())
        query = Agreement(
            claim, subjects[0].value, subjects[1].value, in_one_case=self.recorder is not None
        )
        return self._answer(query, opened)

    def _within_ranges(
        self, rules: Rules, names: tuple[str, str], opened: Opened, tolerance: float | None
    ) -> ModelVerdict:
        """Hold a regressor against rules that give ranges or numbers. `names` has theirs first."""
        domain, (model,) = Domain(opened.features), opened.models
        require_same_kind(rules, model)
        if rules.only_within_ranges:
            raise RulesError(
                "a claim about a regressor takes its ranges from --box or --assume, "
                "so leave out 'only within ranges'"
            )
        with errors_in(names[0]):
            query = WithinRanges(
                model,
                _over(domain, rules, "the rules"),
                names,
                domain,
                tolerance=tolerance,
                assumptions=self._assumptions(domain),
            )
        query.text += opened.where + self._assumed
        query.notes += (how_read(names[1], model),)
        return self._answer(query, opened)

    def two_copies(
        self,
        source: Any,
        kind: Kind,
        columns: Sequence[str],
        tolerance: float | None,
        positive: Label | None,
    ) -> ModelVerdict:
        """Check that a model ignores some columns, or that one favours its `positive` class."""
        opened, name = self._open([source], None), name_of(source, "the model")
        domain, (model,) = Domain(opened.features), opened.models
        names = match_columns(
            dict.fromkeys(columns),
            [*domain.names, *opened.other_columns],
            needed_by=f"--{kind} among the model's inputs",
        )
        classes = model.target.classes
        favoured = positive_position(positive, classes) if len(classes) == 2 else 1
        text = in_words(kind, name, names, classes[:: 1 if favoured else -1], tolerance)
        text += opened.where + self._assumed
        notes = [how_read(name, model)]
        if kind != "ignores" and positive is None and any(isinstance(c, str) for c in classes):
            notes.append(f"The positive class is {spell_label(classes[-1])}; see --positive.")
        if not (taken := [domain.names.index(each) for each in names if each in domain.names]):
            any_input = SameClass(model, name, domain, 0, self._assumptions(domain))
            any_input.text = text
            require_an_input(any_input, None, self.effort)
            reason = f"{listing(names)} is not among the columns that the model takes"
            return ModelVerdict(status="proved", claim=text, reason=reason, holds_as_run=True)
        query = TwoCopies(
            model,
            name,
            domain,
            kind,
            taken,
            tolerance=tolerance,
            assumptions=self._assumptions(domain),
            is_symmetric=self.near is None,
            positive=favoured,
        )
        query.text, query.notes = text, tuple(notes)
        return self._answer(query, opened)

    def robustness(self, source: Any) -> ModelVerdict:
        """Check that a model keeps its answer around each row."""
        opened, name = self._open([source], None), name_of(source, "the model")
        domain, (model,) = Domain(opened.features), opened.models
        model.require_classes("this claim")
        if (table := opened.table(domain)) is None or self.near is None:
            raise OptionError("--near proves a claim around each row of --data, so give both")
        queries = robustness_queries(model, name, domain, table, self._assumptions(domain))
        for query, _ in queries:
            query.text, query.notes = query.text + self._assumed, (how_read(name, model),)
        require_an_input(queries[0][0], table.points, self.effort)
        verdict = prove_near(queries, table, self.near, self.effort, self.recorder)
        return self._with_assumptions(verdict, domain)

    def vnnlib(self, source: Any, path: Any) -> ModelVerdict:
        """Check that no input meets all asserts of a VNN-LIB file."""
        with errors_in(str(path)):
            stated = parse_vnnlib(read_text(path, self.reading.encoding))
        model = open_on_property(source, stated, self.options)
        text = (
            f"no input of {name_of(source, 'the model')} meets all that {name_of(path, '')} asserts"
        )
        with errors_in(name_of_model(source), ModelError):
            require_an_input(query := OutputProperty(model, text, stated), None, self.effort)
            return Prover(query, self.effort, None, self.recorder).verdict()

    def _open(self, sources: Sequence[Any], like: Rules | None) -> Opened:
        self.effort.report(0, "reading")
        return open_on_domain(
            sources,
            self.options,
            self.reading,
            data=self.data,
            target=self.target,
            boolean=self.boolean,
            box=self.box,
            like=like,
        )

    def _assumptions(self, domain: Domain) -> list[Rules]:
        if self.assume is None:
            return []
        with errors_in("--assume"):
            assumption = as_rules(self.assume, self.reading.encoding, features=domain.features)
            if set(assumption.target.classes) != {0, 1}:
                raise RulesError("an assumption is a formula, or rules with the classes 0 and 1")
            return [_over(domain, assumption, "the assumption")]

    @property
    def _assumed(self) -> str:
        return (
            "" if self.assume is None else f" where {name_of(self.assume, 'the assumption')} holds"
        )

    def _answer(self, query: Query, opened: Opened) -> ModelVerdict:
        table = opened.table(query.domain)
        require_an_input(query, table.points if table else None, self.effort)
        if self.near is not None and table is not None:
            queries = [(query, np.arange(len(table.points)))]
            verdict = prove_near(queries, table, self.near, self.effort, self.recorder)
        else:
            prover = Prover(query, self.effort, table, self.recorder)
            verdict = prover.verdict(every_input=self.every_input)
        return self._with_assumptions(verdict, query.domain)

    def _with_assumptions(self, verdict: ModelVerdict, domain: Domain) -> ModelVerdict:
        """Add what a proof takes for granted, beyond what the claim's own sentence says."""
        notes = domain.limits_in_words() if verdict or verdict.proved_rows else []
        if isinstance(self.assume, str) and name_of(self.assume, "") == "":
            notes.insert(0, f"The assumption is: {' '.join(self.assume.split())}")
        return replace(verdict, notes=(*notes, *verdict.notes))


def _over(domain: Domain, rules: Rules, name: str) -> Rules:
    """Return the rules declared over a domain, which must have all that they speak of."""
    match_columns([f.name for f in rules.used_features], domain.names, needed_by=name)
    require_known_categories(rules, domain.features)
    return with_features(rules, domain.features)
