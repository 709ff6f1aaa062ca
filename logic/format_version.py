"""The versions of the saved form of rules, which the text and the JSON share."""

from collections.abc import Iterable

from ..core.errors import RulesError
from .features import Feature, Target, is_whole

_VERSIONS = (1, 2)


def version_for(features: Iterable[Feature], target: Target) -> int:
    """Return the oldest version that can hold such rules, so that most releases read them."""
    return 2 if target.is_number or any(map(is_whole, features)) else 1


def require_known_version(version: int) -> None:
    """Raise RulesError if this release cannot read rules of that format version."""
    if version not in _VERSIONS:
        raise RulesError(
            f"these rules have format version {version}, and this rulescope reads up to version "
            f"{_VERSIONS[-1]}; upgrade rulescope"
        )
