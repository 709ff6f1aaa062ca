"""The part of `verify` that runs a file of named claims."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import FileError, RulescopeError
from ..files.claim_files import NamedClaim, read_claims
from ..files.paths import FilePath, suffix_of
from ..logic.verdict import Verdict
from ..proofs.verdict import ClaimsVerdict

_OF_THE_DOMAIN = ("data", "target", "box", "boolean")


def verify_claims(
    verify: Callable[..., Verdict],
    model: Any,
    path: FilePath,
    certificates: FilePath | None,
    shared: dict[str, Any],
) -> ClaimsVerdict:
    """Verify each claim with the `shared` options, which its own replace.

    `certificates` is a folder that gets a file for each claim that is proved.
    """
    if certificates is not None and not os.path.isdir(certificates):
        cause = "with --claims, --certificate takes a folder that exists"
        raise FileError(cause, source=os.fspath(certificates))
    verdicts = {}
    for number, claim in enumerate(read_claims(path, shared.get("encoding")), 1):
        name = "-".join([str(number), *re.findall(r"\w+", claim.name.lower())])[:60]
        saved = None if certificates is None else Path(certificates, f"{name}.json.gz")
        try:
            verdicts[claim.name] = verify(
                *claim.sides(model), **options_of(claim, shared), certificate=saved
            )
        except RulescopeError as error:
            error.source = ", ".join(
                filter(None, [os.fspath(path), f"claim {claim.name!r}", error.source])
            )
            raise
        if "the first side" in (verdict := verdicts[claim.name]).claim and claim.before:
            notes = f"The first side is the policy: {claim.before}", *verdict.notes
            verdicts[claim.name] = replace(verdict, notes=notes)
    return ClaimsVerdict.of(verdicts, Path(path).name)


def options_of(claim: NamedClaim, shared: dict[str, Any]) -> dict[str, Any]:
    """Return the options for one claim. A VNN-LIB file has its own domain."""
    left_out = set(_OF_THE_DOMAIN) if suffix_of(claim.after) == ".vnnlib" else set()
    options = shared | claim.options
    has_direction = claim.options.keys() & {"increasing", "decreasing"}
    if not has_direction and options.get("threshold") is None and options.get("scores") != "value":
        left_out.add("positive")  # it is meant for the other claims
    return {name: value for name, value in shared.items() if name not in left_out} | claim.options
