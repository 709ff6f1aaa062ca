"""Collects the proofs of one claim while it is searched, and writes them as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from ...core.arrays import Array
from ...logic.features import Boolean, Category, Feature
from ...models.graph import Step
from ..claims.fairness_and_monotonicity import TwoCopies
from ..formula import Formula, HiddenUnit, Inequality, Score
from ..joining import Joined, Part
from ..nearness import Near
from ..query import Query
from ..search.transcript import Numbering, Transcript
from .entries import Entry, column_entry, rules_entry
from .model_forms import ModelForm

_FORMAT = {"format": "rulescope certificate", "version": 2}


class Recorder:
    """Holds all of a certificate but its models. `near` is for a claim near rows."""

    def __init__(self, near: Near | None = None) -> None:
        self._near, self._query, self._joined = near, list[Query](), list[Joined]()
        self._inequalities: dict[Inequality, int] = {}
        self.proofs: list[tuple[int, Entry, Transcript]] = []

    @property
    def parts(self) -> Sequence[Part]:
        """Return each model once, with the graph that was searched."""
        return self._joined[0].parts[: 1 if self._query[0].varied else 2]

    @property
    def layers(self) -> list[Step]:
        """Return the hidden layers, in the order in which steps number their units."""
        turns = zip_longest(*(part.graph.layers for part in self._joined[0].parts))
        return [layer for turn in turns for layer in turn if layer is not None]

    @property
    def is_doubtful(self) -> bool:
        """Tell whether the checker might not accept the proofs, so that it must be asked.

        That is so where a bound had no margin, and where trees feed a network.
        """
        is_mixed = self._joined[0].forest is not None and bool(self.layers)
        return is_mixed or any(transcript.is_close for *_, transcript in self.proofs)

    def numbering(self, query: Query, formula: Formula) -> Numbering:
        """Take note of a formula that is about to be searched, and number its inequalities."""
        self._query.append(query)
        self._joined.append(formula.joined)
        hidden, known = sum(formula.joined.layer_sizes), self._inequalities
        numbers = [hidden + known.setdefault(each, len(known)) for each in formula.inequalities]
        return Numbering(numbers, formula.joined.first_hidden)

    def add(self, transcript: Transcript) -> None:
        """Keep the proof for the whole domain."""
        self.proofs.append((0, {}, transcript))

    def add_row(self, query: Query, row: int, point: Array, transcript: Transcript) -> None:
        """Keep the proof around one row."""
        values = query.domain.values(point).values()
        listed = [int(value) if isinstance(value, bool) else value for value in values]
        self.proofs.append((row, {"row": listed, **query.row_entries}, transcript))

    def opening(self, forms: Sequence[ModelForm]) -> Entry:
        """Return the entries that come before the proofs."""
        query, domain = self._query[0], self._query[0].domain
        entries: Entry = _FORMAT | {
            "domain": list(map(column_entry, self._features(forms))),
            "models": [form.entry for form in forms],
            "claim": query.claim_entry(),
        }
        if query.assumptions:
            entries["assume"] = [
                rules_entry(rules, [label == 1 for label in (*rules.target.classes, None)])
                for rules in query.assumptions
            ]
        if self._near is not None:
            entries["near"] = self._near.widths(domain)
        if self._joined[0].tested:
            entries["tested"] = self._joined[0].tested_entries()
        if self._joined[0].is_paired:
            entries["paired"] = True
        return entries | {"inequalities": list(map(_inequality_entry, self._inequalities))}

    def text(self, forms: Sequence[ModelForm]) -> Iterator[str]:
        """Yield the certificate in pieces, with a line for each entry and for each proof."""
        entries = self.opening(forms).items()
        yield "{\n" + "".join(f'"{key}": {_spelled(value)},\n' for key, value in entries)
        yield '"proofs": ['
        stand_ins = {at: _first_value(f) for at, f in self._unread(forms).items()}
        for at, (_, own, transcript) in enumerate(sorted(self.proofs, key=lambda proof: proof[0])):
            if "row" in own:
                own = own | {"row": [stand_ins.get(at, v) for at, v in enumerate(own["row"])]}
            yield ("\n{" if at == 0 else ",\n{")
            yield from (f'"{key}": {_spelled(value)}, ' for key, value in own.items())
            yield f'"steps": [{",".join(transcript.texts())}]}}'
        yield "\n]}\n"

    def _features(self, forms: Sequence[ModelForm]) -> list[Feature]:
        unread = self._unread(forms)
        return [unread.get(at, each) for at, each in enumerate(self._query[0].domain.features)]

    def _unread(self, forms: Sequence[ModelForm]) -> dict[int, Feature]:
        """Return, by position, the columns that neither a model nor a rule reads.

        They may hold identifiers, and the proof holds for any values, so categories become numbers.
        """
        query = self._query[0]
        read = {f.name for r in (*query.rule_sets, *query.assumptions) for f in r.used_features}
        read = read.union(*(form.read_columns for form in forms))
        if isinstance(query, TwoCopies) and query.kind != "ignores":
            read |= query.named_columns
        return {
            at: replace(f, values=tuple(map(str, range(len(f.values or ())))) or None)
            if isinstance(f, Category)
            else f
            for at, f in enumerate(query.domain.features)
            if f.name not in read
        }


def _first_value(feature: Feature) -> Any:
    """Return the value that stands in a row for one that nothing reads."""
    known = getattr(feature, "values", None) or getattr(feature, "range", None)
    return known[0] if known else 0 if isinstance(feature, Boolean) else None


def _inequality_entry(inequality: Inequality) -> Entry:
    def spelled(source: Score | HiddenUnit | int) -> list[Any]:
        if isinstance(source, HiddenUnit):
            return ["sum", source.number]
        return ["score", *source] if isinstance(source, Score) else ["column", source]

    terms = [[weight, spelled(source)] for weight, source in inequality.terms]
    return {"terms": terms, "constant": inequality.constant, "strict": inequality.strict}


def _spelled(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
