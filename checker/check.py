"""Checks a whole certificate, and says what it has shown."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .claim import Claim
from .document import Damaged, Rejected, entries, load, number, reading, spelled, typed
from .model import Model, load_model
from .network import Network
from .proof import Proofs

MEANING = "This is about the model's weights in real arithmetic, without float32 rounding."
Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Check:
    """Holds the outcome of checking a certificate. It is true in an `if` only when accepted.

    Attributes
    ----------
    accepted : bool
        Whether the certificate proves its claim for this model.
    claim : str
        The claim in words, written from what was checked. It is empty if the model did not fit.
    reason : str
        How much was checked, or the leaf at which the proof fails and why.
    domain : list of str
        What each column can be.
    readings : list of str
        How each model's inputs and output were read.
    rows : list of dict
        For a claim near rows, each row and, if the claim is about that, its class.

    Examples
    --------
    >>> import rulescope as rs
    >>> model = rs.train_formula("a & b", output="and.onnx")
    >>> verdict = rs.verify("a & b", "and.onnx", boolean=True, certificate="and.json")
    >>> bool(rs.check("and.json", "and.onnx"))
    True
    """

    accepted: bool
    claim: str
    reason: str
    domain: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.accepted

    def to_dict(self) -> dict[str, Any]:
        """Return the outcome as the object that `--json` prints.

        Returns
        -------
        dict
            The keys are the names of the attributes.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.Check(False, "", "the model has no such output").to_dict()["accepted"]
        False
        """
        return dict(vars(self))

    def __str__(self) -> str:
        if not self.claim:
            return f"rejected: {self.reason}."
        opening = "accepted:" if self.accepted else "rejected: it is not shown that"
        lines = [f"{opening} {self.claim}", "The domain is", *(f"  {d}" for d in self.domain)]
        lines += [*self.readings, f"{self.reason[:1].upper()}{self.reason[1:]}."]
        return "\n".join([*lines, MEANING] if self.accepted else lines)


def check(path: str, models: Sequence[str | Model], progress: Progress | None = None) -> Check:
    """Check the certificate in a file. Raises Damaged, with the name of the file that is."""
    with _naming(path):
        document = load(path)
    opened = []
    for model in models:
        with _naming(model):
            opened.append(load_model(model) if isinstance(model, str) else model)
    with _naming(path):
        return check_document(document, opened, progress)


def check_document(
    document: dict[str, Any], models: Sequence[Model], progress: Progress | None = None
) -> Check:
    """Check a certificate's entries."""
    try:
        proofs = proofs_for(document, models)
    except Rejected as error:
        return Check(False, "", str(error))
    claim, near = proofs.claim, document.get("near")
    with reading("its list of proofs"):
        listed = [entries(p, "steps", **{"row": None, "class": None}) for p in document["proofs"]]
        starts = [claim.start(row, given) for _, row, given in listed]
        if not listed or (near is None and len(listed) > 1):
            raise ValueError("it needs one proof, or one for each row")
        count = sum(typed(steps, list).count("leaf") for steps, _, _ in listed)
        words = _in_words(claim, document, listed)

    def tick() -> None:
        if progress and not proofs.leaves % 256:
            progress(proofs.leaves / count, f"checking, {proofs.leaves:,} of {count:,} leaves")

    for at, ((steps, _, _), (box, violation)) in enumerate(zip(listed, starts, strict=True), 1):
        try:
            with reading(f"proof {at}"), np.errstate(all="raise", under="ignore"):
                proofs.follow(steps, box, violation, tick)
        except (Rejected, FloatingPointError) as error:
            cause = error if isinstance(error, Rejected) else "a bound overflows"
            place = "" if near is None else f"row {at:,}, "
            return Check(False, reason=f"the proof fails: {place}{cause}", **words)
    leaves = "1 leaf covers" if count == 1 else f"{count:,} leaves cover"
    return Check(True, reason=f"its {leaves} these inputs, and no leaf has a violation", **words)


def proofs_for(document: dict[str, Any], models: Sequence[Model]) -> Proofs:
    """Read the claim and the models. Raises Rejected if a model is unreadable or does not fit."""
    with reading("its claim"):
        *_, version, inequalities, tested, paired, _, _ = entries(
            document, "domain", "models", "claim", "proofs", "version", "inequalities",
            tested=[], paired=False, assume=[], near=None,
        )  # fmt: skip
        claim = Claim(document, models)
        network = Network(claim, typed(inequalities, list), tested, paired=bool(paired))
        return Proofs(claim, network, version)


def _in_words(claim: Claim, document: dict[str, Any], listed: list[list[Any]]) -> dict[str, Any]:
    """Return the attributes of a `Check` that describe the claim."""
    scope, rows, near = "for every input in the domain,", [], document.get("near")
    tests = [document.get("assume"), *map(document["claim"].get, ("rules", "condition"))]
    unread, text = set.intersection(*(each.unread for each in claim.scores)), json.dumps(tests)
    free = {name for name in unread if json.dumps(name) not in text}
    if near is not None:
        reach = [f"{claim.domain[n].title} by {spelled(number(d))}" for n, d in near.items() if d]
        moves = f"by more than this: {', '.join(reach)}" if reach else "at all"
        scope = f"near each of the {len(listed):,} rows that the certificate lists,"
        claim.lines.append(f"Near a row, no column differs from it {moves}.")
        for _, row, given in listed:
            rows.append({"values": dict(zip(claim.domain, row, strict=True)), "class": given})
    names = ["The model"] if len(claim.readings) == 1 else ["The first model", "The second model"]
    return {
        "claim": "\n".join([f"{scope} {claim.lines[0]}", *claim.lines[1:]]),
        "domain": [
            f"{c.title}: anything, since nothing reads it" if name in free else c.in_words(c.values)
            for name, c in claim.domain.items()
        ],
        "readings": [f"{name} {words}." for name, words in zip(names, claim.readings, strict=True)],
        "rows": rows,
    }


@contextmanager
def _naming(source: object) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise Damaged(f"{source}: {error}") from None
