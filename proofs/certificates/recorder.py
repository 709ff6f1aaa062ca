"""Collects the proofs of one claim while it is searched, and writes them as JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.arrays import Array
from ..formula import Formula, Inequality, Score
from ..joining import Joined, Part
from ..query import Query
from ..search.transcript import Numbering, Transcript
from .entries import Entry, column_entry, rules_entry

_FORMAT = {"format": "rulescope certificate", "version": 1}


class Recorder:
    """Holds all of a certificate but its models. `near` is the radius of a claim near rows."""

    def __init__(self, near: float | None = None) -> None:
        self._near, self._query, self._joined = near, list[Query](), list[Joined]()
        self._inequalities: dict[Inequality, int] = {}
        self.proofs: list[tuple[int, Entry, Transcript]] = []

    @property
    def parts(self) -> Sequence[Part]:
        """Return each model once, with the graph that was searched."""
        return self._joined[0].parts[: 1 if self._query[0].varied else 2]

    @property
    def layer_sizes(self) -> list[int]:
        """Return how many units each hidden layer has, in the order in which steps number them."""
        return self._joined[0].layer_sizes

    @property
    def is_doubtful(self) -> bool:
        """Tell whether the checker might not accept the proofs, so that it must be asked.

        That is so where a bound had no margin, and where trees feed a network.
        """
        is_mixed = self._joined[0].forest is not None and bool(self.layer_sizes)
        return is_mixed or any(transcript.is_close for *_, transcript in self.proofs)

    def numbering(self, query: Query, formula: Formula) -> Numbering:
        """Take note of a formula that is about to be searched, and number its inequalities."""
        self._query.append(query)
        self._joined.append(formula.joined)
        hidden, known = sum(self.layer_sizes), self._inequalities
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

    def opening(self, models: Sequence[Entry]) -> Entry:
        """Return the entries that come before the proofs."""
        query, domain = self._query[0], self._query[0].domain
        entries: Entry = {
            "domain": list(map(column_entry, domain.features)),
            "models": list(models),
            "claim": query.claim_entry(),
        }
        if query.assumptions:
            entries["assume"] = [
                rules_entry(rules, [label == 1 for label in rules.target.classes])
                for rules in query.assumptions
            ]
        if self._near is not None:
            reach = zip(domain.names, domain.reach(self._near).tolist(), strict=True)
            entries["near"] = {name: distance for name, distance in reach if distance > 0}
        if self._joined[0].is_paired:
            entries["paired"] = True
        return entries | {"inequalities": list(map(_inequality_entry, self._inequalities))}

    def text(self, models: Sequence[Entry]) -> Iterator[str]:
        """Yield the certificate in pieces, with a line for each entry and for each proof."""
        entries = (_FORMAT | self.opening(models)).items()
        yield "{\n" + "".join(f'"{key}": {_spelled(value)},\n' for key, value in entries)
        yield '"proofs": ['
        for at, (_, own, transcript) in enumerate(sorted(self.proofs, key=lambda proof: proof[0])):
            yield ("\n{" if at == 0 else ",\n{")
            yield from (f'"{key}": {_spelled(value)}, ' for key, value in own.items())
            yield f'"steps": [{",".join(transcript.texts())}]}}'
        yield "\n]}\n"


def _inequality_entry(inequality: Inequality) -> Entry:
    terms = [
        [weight, ["score", *source] if isinstance(source, Score) else ["column", source]]
        for weight, source in inequality.terms
    ]
    return {"terms": terms, "constant": inequality.constant, "strict": inequality.strict}


def _spelled(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
