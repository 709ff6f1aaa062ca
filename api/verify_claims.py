"""The part of `verify` that runs a file of named claims."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_origin

from ..core.errors import FileError, RulescopeError
from ..files.claim_files import NamedClaim, read_claims
from ..files.paths import suffix_of
from ..logic.verdict import Verdict
from ..proofs.verdict import ClaimsVerdict
from .declaring import Declared, Options, declared
from .verify import KINDS, verify

_OF_THE_DOMAIN = ("data", "target", "box", "boolean", "realistic")


def decide(
    sides: Sequence[Any], options: Options, run: Callable[..., Verdict] = verify
) -> ClaimsVerdict:
    """`run` each claim of the file `options["claims"]` on the one side, which is a model.

    A claim's own options replace the others. Any `certificate` is a folder that gets a file for
    each claim that is proved.
    """
    (model,), path, certificates = sides, options["claims"], options.get("certificate")
    if certificates is not None and not os.path.isdir(certificates):
        cause = "with --claims, --certificate takes a folder that exists"
        raise FileError(cause, source=os.fspath(certificates))
    verdicts = {}
    for number, claim in enumerate(claims_in(options), 1):
        name = "-".join([str(number), *re.findall(r"\w+", claim.name.lower())])[:60]
        saved = None if certificates is None else Path(certificates, f"{name}.json.gz")
        try:
            verdicts[claim.name] = run(
                *claim.sides(model), **options_of(claim, options), certificate=saved
            )
        except RulescopeError as error:
            error.source = ", ".join(
                filter(None, [os.fspath(path), f"claim {claim.name!r}", error.source])
            )
            raise
    return ClaimsVerdict.of(verdicts, Path(path).name)


def claims_in(options: Options) -> list[NamedClaim]:
    """Read the file of claims. Its keys are the options of `verify` that state or shape one."""
    own = declared(verify)
    kinds = {k.option: _types(own[k.option]) for k in KINDS if k.option and k.query}
    others = {name: _types(each) for name, each in own.items() if each.option.per_claim}
    return read_claims(options["claims"], options.get("encoding"), kinds, others)


def _types(option: Declared) -> tuple[type, ...]:
    """Return the types that TOML can give an option. Rules and files come as text."""
    kinds = (
        list if get_origin(kind) is Sequence else kind if kind in (bool, int, float) else str
        for kind in option.alternatives
    )
    return tuple(dict.fromkeys(kinds))


def options_of(claim: NamedClaim, shared: Options) -> dict[str, Any]:
    """Return the options for one claim. A VNN-LIB file has its own domain."""
    left_out = {"claims", "certificate"}
    left_out.update(_OF_THE_DOMAIN if suffix_of(claim.after) == ".vnnlib" else ())
    options = {**shared, **claim.options}
    has_direction = claim.options.keys() & {"increasing", "decreasing"}
    if not has_direction and options.get("threshold") is None and options.get("scores") != "value":
        left_out.add("positive")  # it is meant for the other claims
    return {name: value for name, value in shared.items() if name not in left_out} | claim.options
