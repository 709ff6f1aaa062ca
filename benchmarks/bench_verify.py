"""The prover on the models that users ship, beside Marabou and Veritas.

Each part runs alone by its name. Times are of `rulescope.verify` once it is compiled, with reading
the model and replaying the counterexample. The peers' times leave out their start-up too.
"""

import argparse
import time
from collections import defaultdict
from statistics import median

import claims
from common import print_machine, print_table

import rulescope as rs


def verified(claim):
    start = time.perf_counter()
    verdict = rs.verify(*claim.sides, **claim.options)
    return verdict.status, time.perf_counter() - start


def summary(name, results, expected=None):
    """One row of figures. `expected` are the right verdicts, where any are known."""
    statuses, seconds = zip(*results, strict=True)
    wrong = (
        ""
        if expected is None
        else sum("unknown" != s != e for s, e in zip(statuses, expected, strict=True))
    )
    counts = [statuses.count(status) for status in ("proved", "refuted", "unknown")]
    return [name, len(results), *counts, wrong, *(f"{f(seconds):.2f}" for f in (median, max, sum))]


def policies(_):
    listed = list(claims.policies())
    yield summary("Policies on adult", list(map(verified, listed)), [c.expected for c in listed])


def acas(options):
    listed = list(claims.acas())
    ours, expected = list(map(verified, listed)), [claim.expected for claim in listed]
    yield summary("ACAS Xu", ours, expected)
    if step := options.marabou_every:
        from baselines import marabou

        limit = options.marabou_seconds
        theirs = [marabou.solve(*claim.sides, limit, 2) for claim in listed[::step]]
        yield summary(f"ACAS Xu, one in {step}", ours[::step], expected[::step])
        yield summary(f"The same by Marabou, {limit:g} s each", theirs, expected[::step])


def fairness(_):
    yield summary("Fairness", list(map(verified, claims.fairness())))


def near(_):
    (claim,), start = claims.near(), time.perf_counter()
    verdict = rs.verify(*claim.sides, **claim.options)
    counts = verdict.proved_rows, verdict.refuted_rows, verdict.unknown_rows
    yield [claim.name, sum(counts), *counts, "", "", "", f"{time.perf_counter() - start:.2f}"]


def trees(options):
    by_kind = defaultdict(list)
    for claim in claims.trees():
        by_kind[claim.name].append(claim)
    for name, listed in by_kind.items():
        yield summary(f"Trees, {name}", ours := list(map(verified, listed)))
        if options.veritas:  # it counts as wrong where it contradicts us
            theirs = [claim.ask_veritas() for claim in listed]
            pairs = zip(ours, theirs, strict=True)
            expected = [own if own != "unknown" else peer for (own, _), (peer, _) in pairs]
            yield summary("The same by Veritas", theirs, expected)


PARTS = {part.__name__: part for part in (policies, acas, fairness, near, trees)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--marabou-every", type=int, default=1, help="0 leaves Marabou out")
    parser.add_argument("--marabou-seconds", type=float, default=116)
    parser.add_argument("--no-veritas", dest="veritas", action="store_false")
    options = parser.parse_args()
    print_machine()
    rs.verify("a", rs.train_formula("a", epochs=200).model, boolean=True)  # compiles the prover
    header = [
        "Work",
        "Claims",
        "Proved",
        "Refuted",
        "Unknown",
        "Wrong",
        "Median s",
        "Most s",
        "Total s",
    ]
    for part in options.parts:
        print_table(header, list(PARTS[part](options)))
