"""The clauses and the DRUP proof of a verdict about rules, held against a plain checker."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from networks import dnf_text
from pysat.formula import CNF
from pysat.solvers import Minisat22

import rulescope as rs


def propagates_to_a_conflict(clauses, true):
    while True:
        open_ones = [[x for x in c if -x not in true] for c in clauses if true.isdisjoint(c)]
        if [] in open_ones:
            return True
        if not (unit := next((c[0] for c in open_ones if len({*c}) == 1), None)):
            return False
        true.add(unit)


def is_refutation(cnf, drup):
    """Tell whether each added clause follows by unit propagation, and the last one is empty."""
    clauses = CNF(from_string=cnf).clauses
    for line in drup.splitlines():
        if not line.startswith("d"):
            clause = list(map(int, line.split()))[:-1]
            if not propagates_to_a_conflict(clauses, {-literal for literal in clause}):
                return False
            clauses.append(clause)
    return clauses[-1] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_minimised_formula_has_a_proof_that_a_plain_checker_accepts(seed, tmp_path):
    rng = np.random.default_rng(seed)
    terms = [((rng.permutation(7)[:4] + 1) * rng.choice([-1, 1], 4)).tolist() for _ in range(14)]
    rs.minimize(dnf_text(terms), dont_care="f1 & f2", certificate=tmp_path / "same.cnf")
    cnf, drup = ((tmp_path / name).read_text() for name in ("same.cnf", "same.drup"))
    assert is_refutation(cnf, drup)
    assert not is_refutation(cnf, "0\n")
    with Minisat22(bootstrap_with=CNF(from_string=cnf).clauses[:-2]) as without_the_claim:
        assert without_the_claim.solve()


@pytest.mark.parametrize(
    ("first", "second"),
    [("a", "a"), ("~(a & b)", "~a | ~b"), ("x > 3 and job = 'a'", "job = 'a' and x > 2 and x > 3")],
)
def test_a_proved_claim_about_rules_is_saved(cli, first, second):
    done = cli("verify", first, second, "--certificate", "proof.drup.gz")
    assert "clauses to proof.cnf.gz and their refutation to proof.drup.gz" in done.out
    cnf, drup = (gzip.decompress(Path(f"proof.{s}.gz").read_bytes()) for s in ("cnf", "drup"))
    assert is_refutation(cnf.decode(), drup.decode())


def test_nothing_is_saved_for_a_false_claim_or_for_sums(cli):
    assert cli("verify", "a", "b", "--certificate", "proof.cnf").code == 1
    done = cli("verify", "x + y > 1", "y + x > 1", "--certificate", "proof.cnf")
    assert (done.code, done.err) == (
        2,
        "error: DIMACS has no arithmetic, so it cannot hold these sums\n",
    )
    assert list(Path().iterdir()) == []
