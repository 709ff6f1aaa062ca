"""Times the prover beside Veritas, Marabou and the last release. Some parts need $RULESCOPE_DATA.

Times are of `rulescope.verify` once it is compiled, with reading the model and replaying the
counterexample. The peers' times leave out their start-up too. A verdict of ours that contradicts a
known one or a peer's stops the script.
"""

import sys
import warnings

import claims
import workloads
from baselines import marabou, release
from common import print_table, run_parts, timed

import rulescope as rs

HEADER = ["Claims", "Proved", "Refuted", "Unknown", "Total", "Longest"]
MARABOU_SECONDS = 5


def require_agreement(statuses, others):
    for at, pair in enumerate(zip(statuses, others, strict=True)):
        if set(pair) == {"proved", "refuted"}:
            sys.exit(f"Claim {at} is {pair[0]} by us, and {pair[1]} by another source.")


def verified(listed):
    """Return the status and the seconds of each claim."""
    runs = [timed(rs.verify, *claim.sides, **claim.options) for claim in listed]
    require_agreement([verdict.status for verdict, _ in runs], [c.expected for c in listed])
    return [(verdict.status, seconds) for verdict, seconds in runs]


def summary(name, results):
    statuses, seconds = zip(*results, strict=True)
    return [
        name,
        *map(statuses.count, ("proved", "refuted", "unknown")),
        f"{sum(seconds):.1f} s",
        f"{max(seconds):.1f} s",
    ]


def beside(name, ours, peer, theirs):
    require_agreement([status for status, _ in ours], [status for status, _ in theirs])
    return [summary(name, ours), summary(f"The same by {peer}", theirs)]


def everyday():
    rows = [summary(name, verified([*claims.everyday(name)])) for name in workloads.EVERYDAY]
    print_table(HEADER, rows)


def trees():
    rows = []
    for name, listed in (
        ("Policies on trees", [*claims.tree_policies()]),
        ("Ignored columns", [*claims.changed_columns("ignores")]),
        ("Increasing columns", [*claims.changed_columns("increasing")]),
        ("Monotone trees", [*claims.monotone_trees()]),
    ):
        rows += beside(name, verified(listed), "Veritas", [c.ask_veritas() for c in listed])
    print_table(HEADER, rows)


def large_trees():
    sets = {f"500 trees of {k}": claims.large_boosters(k) for k in ("xgboost", "lightgbm")}
    sets["500 monotone trees"] = claims.large_monotone_boosters()
    print_table(HEADER, [summary(name, verified([*each])) for name, each in sets.items()])


def on_acas():
    listed = [*claims.acas()]
    verified(listed[:1])  # which compiles
    return verified(listed)


def acas():
    print_table(HEADER, beside("ACAS Xu", on_acas(), "release 0.1.0", release.result_of(on_acas)))


def vnncomp():
    listed = [*claims.vnncomp(120)]
    ours, suites = verified(listed), [claim.sides[0].parent.name for claim in listed]
    by_suite = {s: [r for r, own in zip(ours, suites, strict=True) if own == s] for s in suites}
    soon = [(status, s) if s <= 20 else ("unknown", 20) for status, s in ours]
    rows = [summary(*each) for each in by_suite.items()]
    print_table(HEADER, [*rows, summary("All in 120 s", ours), summary("All in 20 s", soon)])


def by_marabou():
    """Give each tool one core."""
    rows = []
    for name, listed, seconds in (
        ("ACAS Xu", [*claims.acas()], MARABOU_SECONDS),
        ("VNN-COMP", [*claims.vnncomp(MARABOU_SECONDS)], MARABOU_SECONDS),
    ):
        ours = verified([c._replace(options={"time_limit": seconds, "jobs": 1}) for c in listed])
        theirs = [marabou.solve(*claim.sides, seconds) for claim in listed]
        wrong = sum(
            {s, c.expected} == {"proved", "refuted"}
            for (s, _), c in zip(theirs, listed, strict=True)
        )
        rows += [summary(name, ours), summary(f"The same by Marabou, {wrong} wrong", theirs)]
    print_table(HEADER, rows)


def stored():
    sets = claims.stored_policies, claims.stored_fairness
    print_table(HEADER, [summary(each.__name__, verified([*each()])) for each in sets])


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    claims.compile_prover()
    run_parts(everyday, trees, large_trees, acas, optional=(vnncomp, by_marabou, stored))
