"""The part of `verify` that answers a stated query, and writes what a reviewer asked for beside."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..core.effort import Effort
from ..core.errors import OptionError
from ..core.figures import counted, percent
from ..files.paths import FilePath
from ..logic.printer import print_body
from ..logic.privacy import without_identifiers
from ..logic.rules import Rules
from ..proofs.believable import believable
from ..proofs.certificates.recorder import Recorder
from ..proofs.claims.near import prove_near
from ..proofs.claims.setting import Setting, declared_over
from ..proofs.claims.sides import Subject
from ..proofs.domain import Domain
from ..proofs.facts import Facts
from ..proofs.nearness import Near
from ..proofs.on_rows import Table
from ..proofs.prover import Prover
from ..proofs.query import Query
from ..proofs.scope import require_an_input
from ..proofs.verdict import ModelVerdict
from .certificates import save_certificate
from .declaring import Options

_OF_WHERE = "where", "precision", "precision_interval", "recall", "recall_interval"
_TIME_FOR_RULES, _TIME_FOR_THE_LAST_PROOF = 0.5, 0.2


def answer(
    query: Query,
    table: Table | None,
    near: Near | None,
    sources: Sequence[Any],
    options: Options,
    effort: Effort,
) -> tuple[ModelVerdict, Prover]:
    """Decide a query, and save its certificate if one is wanted."""
    certificate = options["certificate"]
    prover = Prover(query, effort, table, None if certificate is None else Recorder(near))
    require_an_input(query, table.points if table else None, effort)
    if query.evident:
        verdict = ModelVerdict(
            status="proved", claim=query.text, reason=query.evident, holds_as_run=True
        )
    elif near is not None and table is not None:
        verdict = prove_near(query.by_rows(table.points), table, near, effort, prover.recorder)
    else:
        verdict = believable(prover, prover.verdict(every_input=options["every_input"]))
    if prover.recorder:
        verdict = save_certificate(verdict, prover.recorder, certificate, sources, effort)
    return verdict, prover


@dataclass
class Inquiry:
    """Holds a claim's setting, how to `state` its query, and the models as the user gave them."""

    setting: Setting
    state: Callable[[Setting], Query]
    domain: Domain
    table: Table | None
    sources: Sequence[Any]
    effort: Effort

    def verdict(self, query: Query) -> ModelVerdict:
        """Decide the query, and then follow the options `realistic`, `where` and `tighten`."""
        options = self.setting.options
        where, tighten, query = options["where"], options["tighten"], self._narrowed(query)
        policy = self._policy() if tighten else None
        with self.effort.reserving(_TIME_FOR_RULES if where or tighten else 0):
            verdict, prover = self._answer(query)
        if where is not None:
            verdict = self._with_failures(verdict, prover, where)
        if policy is not None:
            verdict = self._tightened(verdict, policy, tighten)
        if not options["realistic"]:
            return verdict
        listing = self._facts.in_words(self._rows.name), self._facts.text if self._facts else ""
        return replace(verdict, facts=self._facts.text, listings=(*verdict.listings, listing))

    @property
    def _rows(self) -> Table:
        assert self.table is not None
        return self.table

    @cached_property
    def _facts(self) -> Facts:
        return Facts.of(self.domain, self._rows.points)

    def _narrowed(self, query: Query) -> Query:
        if self.setting.options["realistic"] and self._facts:
            query = query.obeying(self._facts.rules)
            query.text += ", for inputs that obey the facts below"
        return query

    def _answer(self, query: Query) -> tuple[ModelVerdict, Prover]:
        near, options = self.setting.near, self.setting.options
        return answer(query, self.table, near, self.sources, options, self.effort)

    def _with_failures(self, verdict: ModelVerdict, prover: Prover, path: FilePath) -> ModelVerdict:
        from ..extraction.changes.failures import where_it_fails

        rules, verdict = where_it_fails(verdict, prover)
        return _saved(verdict, rules, path)

    def _policy(self) -> Rules:
        name, rules = self.setting.sides[0].name, self.setting.sides[0].value
        assert isinstance(rules, Rules)
        if not (self.setting.options["implies"] or rules.target.is_number):
            raise OptionError("--tighten narrows a policy, so give --implies too")
        return declared_over(self.domain, rules, name)

    def _query_of(self, policy: Rules) -> Query:
        sides = Subject("the narrower policy", policy), *self.setting.sides[1:]
        return self._narrowed(self.state(replace(self.setting, sides=sides)))

    def _tightened(self, verdict: ModelVerdict, policy: Rules, path: FilePath) -> ModelVerdict:
        """Return the verdict on a narrower policy, or the given one if none is needed or found."""
        from ..extraction.changes.tightening import Tightener

        covered, found = verdict.rows_in_scope or 0, verdict
        words = "The policy needs no change:"
        if not verdict:
            with self.effort.reserving(_TIME_FOR_THE_LAST_PROOF):
                narrower = Tightener(policy, self._query_of, self._rows.points, self.effort).run()
            if narrower is None or not (found := self._answer(self._query_of(narrower))[0]):
                cause = (
                    f": {self.effort.why_stopped}" if self.effort.stop_reason != "finished" else ""
                )
                listing = f"No narrower policy that keeps a row could be proved{cause}.", ""
                return _saved(replace(verdict, listings=(*verdict.listings, listing)), None, path)
            more = narrower.conditions - policy.conditions
            added = counted(more, "more condition") if more > 0 else "tighter conditions"
            share = percent((found.rows_in_scope or 0) / covered)
            outcome = "refuted" if verdict.status == "refuted" else "undecided"
            words = (
                f"The given policy is {outcome}. With {added}, this one keeps "
                f"{found.rows_in_scope:,} of its {counted(covered, 'row')}, which is {share}. "
                "It was fitted to these rows, so it may keep fewer of others:"
            )
            policy = narrower
        policy, kept = without_identifiers(policy, len(self._rows.points)), found.rows_in_scope or 0
        found = replace(
            found,
            policy=str(policy),
            rows_kept=kept,
            share_kept=kept / covered if covered else None,
            listings=((words, print_body(policy)), *verdict.listings),
            **{name: getattr(verdict, name) for name in _OF_WHERE},
        )
        return _saved(found, policy, path)


def _saved(verdict: ModelVerdict, rules: Rules | None, path: FilePath) -> ModelVerdict:
    from ..extraction.exports import save_rules

    if rules is not None:
        save_rules(path, rules)
    note = f"{'Nothing was written to' if rules is None else 'Wrote'} {os.fspath(path)}."
    return replace(verdict, notes=(*verdict.notes, note))
