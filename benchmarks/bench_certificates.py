"""Measures what it costs to write and to check the certificates of `bench_verify.py`'s claims.

Each claim that is proved is searched again with a certificate, which is then checked. All times
are of the Python functions, once the prover is compiled.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import claims
from common import print_table, run_parts, timed

import rulescope as rs


def measured(claim):
    """Return whether the certificate is accepted, the seconds to write and check it, its bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json.gz")
        options = claim.options | {"time_limit": None, "certificate": path}
        verdict, writing = timed(rs.verify, *claim.sides, **options)
        check, checking = timed(rs.check, path, *verdict.certificate_models)
        return bool(check), writing, checking, path.stat().st_size


def print_costs(name, listed):
    proved = [claim for claim in listed if rs.verify(*claim.sides, **claim.options)]
    if not proved:
        sys.exit(f"{name}: no claim was proved within its time limit.")
    accepted, writing, checking, sizes = zip(*map(measured, proved), strict=True)
    times = [f"{sum(seconds):.1f} s" for seconds in (writing, checking)]
    print_table(
        ["Claims", "Accepted", "Proving and writing", "Checking", "Largest"],
        [[name, f"{sum(accepted)} of {len(proved)}", *times, f"{max(sizes) / 1e3:,.0f} kB"]],
    )


def trees():
    print_costs("Monotone trees", claims.monotone_trees())


def acas():
    print_costs("ACAS Xu, every twelfth", [*claims.acas()][::12])


def all_acas():
    print_costs("ACAS Xu", claims.acas())


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    with tempfile.TemporaryDirectory() as folder:
        claims.compile_prover(certificate=Path(folder, "proof.json.gz"))
    run_parts(trees, acas, optional=(all_acas,))
