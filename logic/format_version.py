"""The version of the saved form of rules, which the text and the JSON share."""

from ..core.errors import RulesError

VERSION = 1


def require_known_version(version: int) -> None:
    """Raise RulesError if this release cannot read rules of that format version."""
    if version != VERSION:
        raise RulesError(
            f"these rules have format version {version}, and this rulescope reads version "
            f"{VERSION}; upgrade rulescope"
        )
