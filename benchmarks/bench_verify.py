"""Times the prover beside Marabou and Veritas. `stored` takes claims from $RULESCOPE_DATA.

Times are of `rulescope.verify` once it is compiled, with reading the model and replaying the
counterexample. The peers' times leave out their start-up too. A verdict of ours that contradicts a
known one or a peer's stops the script.
"""

import os
import sys
import warnings

import claims
import workloads
from baselines import marabou
from common import print_table, run_parts, timed

import rulescope as rs

HEADER = ["Claims", "Proved", "Refuted", "Unknown", "Total"]
MARABOU_EVERY, MARABOU_SECONDS = 12, 10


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
    return [name, *map(statuses.count, ("proved", "refuted", "unknown")), f"{sum(seconds):.1f} s"]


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
        ("Monotone trees", [*claims.monotone_trees()]),
    ):
        rows += beside(name, verified(listed), "Veritas", [c.ask_veritas() for c in listed])
    print_table(HEADER, rows)


def acas():
    listed = [*claims.acas()]
    ours, some = verified(listed), slice(None, None, MARABOU_EVERY)
    theirs = [marabou.solve(*c.sides, MARABOU_SECONDS, os.cpu_count()) for c in listed[some]]
    compared = beside("ACAS Xu, every twelfth", ours[some], "Marabou", theirs)
    print_table(HEADER, [summary("ACAS Xu", ours), *compared])


def stored():
    sets = claims.stored_policies, claims.stored_fairness
    print_table(HEADER, [summary(each.__name__, verified([*each()])) for each in sets])


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    claims.compile_prover()
    run_parts(everyday, trees, acas, optional=(stored,))
