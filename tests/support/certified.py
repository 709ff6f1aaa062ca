"""Runs `verify` so that whatever it proves must also pass the checker."""

import tempfile

import rulescope as rs


def certified(*sides, **options):
    """Return the verdict, once the certificate of each proof in it is accepted."""
    with tempfile.TemporaryDirectory() as folder:
        verdict = rs.verify(*sides, **options, certificate=f"{folder}/proof.json")
        assert bool(verdict.certificate) == bool(verdict or verdict.proved_rows)
        if verdict.certificate:
            check = rs.check(verdict.certificate, *verdict.certificate_models)
            assert check, check.reason
            assert len(check.rows) == (verdict.proved_rows or 0)
    return verdict
