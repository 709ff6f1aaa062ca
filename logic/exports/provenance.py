"""Records where extracted rules came from, in a saved file and in the comment on an export."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from ...core.choices import Form
from ...core.errors import RulesError
from ..printer import print_rules
from ..ruleset import FORMAT_VERSION, RuleSet
from .json import json_hash, short_hash

_ORIGIN_LINE = re.compile(r"^# origin: (\{.*)$", re.MULTILINE)
_MEASURED_LINE = re.compile(r"^# Measured on (.*):\s*$", re.MULTILINE)
_HARMLESS_SIGNS = " .,()+-/_"
_LONGEST_TEXT = 300
_LINE_COMMENTS: dict[Form, str] = {
    "text": "#",
    "python": "#",
    "sympy": "#",
    "pla": "#",
    "datalog": "%",
    "dimacs": "c",
    "dot": "//",
}
_VERSION_LINES = ("# rulescope rules ", "% rulescope datalog ")


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Records the model that rules were extracted from, and how faithful they were found to be.

    Every field is None where it is not known. `edited` says that the rules were changed after
    they were measured, so that no fidelity is known for them. `data_hash` identifies the rows that
    they were fitted to. Rules that give numbers have an `rmse` in the place of a fidelity.
    """

    model: str | None = None
    method: str | None = None
    fidelity: float | None = None
    fidelity_interval: tuple[float, float] | None = None
    fidelity_on: str | None = None
    fidelity_rows: int | None = None
    model_hash: str | None = None
    data_hash: str | None = None
    edited: bool | None = None
    rmse: float | None = None

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        """Read a saved record, ignoring unknown keys. Raise RulesError if it is damaged."""
        try:
            known = {field.name: record.get(field.name) for field in fields(cls)}
            if known["fidelity_interval"] is not None:
                low, high = known["fidelity_interval"]
                known["fidelity_interval"] = float(low), float(high)
            provenance = cls(**known)
            provenance._check()
        except (AttributeError, OverflowError, TypeError, ValueError):
            raise _damaged() from None
        return provenance

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that are known."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def _check(self) -> None:
        texts = self.model, self.method, self.fidelity_on, self.model_hash, self.data_hash
        if not all(isinstance(text, str | None) for text in texts):
            raise _damaged()
        if not isinstance(self.fidelity_rows, int | None):
            raise _damaged()
        if self.rmse is not None and not 0 <= self.rmse < math.inf:
            raise _damaged()
        for share in (self.fidelity, *(self.fidelity_interval or ())):
            if share is not None and not 0 <= share <= 1:
                raise RulesError(f"a fidelity lies between 0 and 1, not {share}")


def origin_line(provenance: Provenance, rules: RuleSet) -> str:
    """Return the comment that ends a `.rules` file, with a hash that reveals later edits."""
    record = {**provenance.to_dict(), "rules_hash": short_hash(print_rules(rules))}
    return f"# origin: {json.dumps(record)}\n"


def read_provenance(text: str, rules: RuleSet) -> Provenance | None:
    """Return the record in the text that `rules` were parsed from, or None if it has none."""
    is_json = text.lstrip().startswith("{")
    try:
        if is_json:
            record = json.loads(text).get("origin") if '"origin"' in text else None
        else:
            record = json.loads(line[1]) if (line := _ORIGIN_LINE.search(text)) else None
    except (RecursionError, ValueError):
        raise _damaged() from None
    if record is None:
        return None
    found = Provenance.from_dict(record)
    if "rules_hash" in record and record["rules_hash"] not in _hashes(rules, is_json=is_json):
        unmeasured = dict.fromkeys(
            ["fidelity", "fidelity_interval", "fidelity_on", "fidelity_rows", "rmse"]
        )
        return replace(found, **unmeasured, edited=True)
    # Where an older file's origin line does not name the rows, the summary above it does.
    if found.fidelity_on is None and (summary := _MEASURED_LINE.search(text)):
        return replace(found, fidelity_on=summary[1])
    return found


def describe_export(provenance: Provenance | None) -> list[str]:
    """Return the lines of an export's opening comment. They are safe in every form's comments."""
    from importlib.metadata import version  # which would slow the start of every command

    lines = [f"Exported by rulescope {version('rulescope')}."]
    if provenance is None:
        return lines
    name = _harmless(provenance.model) if provenance.model else "(unnamed)"
    digest = f", SHA-256 {_harmless(provenance.model_hash)}" if provenance.model_hash else ""
    lines.append(f"Model {name}{digest}.")
    rows = _harmless(provenance.fidelity_on or "rows that were not recorded")
    if provenance.edited:
        lines.append("The rules were edited after extraction, so their fidelity is not known.")
    elif provenance.rmse is not None:
        lines.append(f"RMSE against the model {provenance.rmse:.4g} on {rows}.")
    elif provenance.fidelity is not None:
        low, high = provenance.fidelity_interval or (0, 0)
        interval = f" (95 percent interval {_share(low)} to {_share(high)})" if low < high else ""
        lines.append(f"Fidelity {_share(provenance.fidelity)}{interval} on {rows}.")
    return lines


def _harmless(text: str) -> str:
    """Replace by `_` each character that could end a comment, or that a tool would act on.

    That covers line breaks, `*/`, XML's `--`, Python's `coding:`, and the quotes, semicolons and
    placeholders that database drivers look for without regard to comments.
    """
    kept = (
        char if char in _HARMLESS_SIGNS or unicodedata.category(char)[0] in "LMN" else "_"
        for char in text[:_LONGEST_TEXT]
    )
    return re.sub(r"(?<=-)-", "_", "".join(kept))


def _share(value: float) -> str:
    """Format a fraction, and never round it to 0 or 1. Drivers take `%` for a placeholder."""
    return f"{value:.4f}" if value in (0, 1) or 0.0001 <= value <= 0.9999 else repr(float(value))


def _hashes(rules: RuleSet, *, is_json: bool) -> list[str]:
    """Return the hashes that these rules may have been saved with. A text's covers its version."""
    if is_json:
        return [json_hash(rules)]
    text, versions = print_rules(rules), range(1, FORMAT_VERSION + 1)
    return [short_hash(text.replace(str(FORMAT_VERSION), str(each), 1)) for each in versions]


def _damaged() -> RulesError:
    return RulesError('an origin is JSON with "model", "method" and "fidelity"')


def with_comment(text: str, form: Form, lines: Sequence[str]) -> str:
    """Return the export with the comment first, or second if its first line is a format version.

    JSON has no comments, so `to_json` takes the lines as a key instead.
    """
    if form == "sql":
        # A line comment would swallow the expression if a program joined the lines.
        return "/* " + "\n   ".join(lines) + " */\n" + text
    if form == "svg":
        return "<!-- " + "\n     ".join(lines) + " -->\n" + text
    return with_line_comment(text, _LINE_COMMENTS[form], lines)


def with_line_comment(text: str, mark: str, lines: Sequence[str]) -> str:
    """Return the text with comment lines that start with `mark`, below any format version."""
    start = text.index("\n") + 1 if text.startswith(_VERSION_LINES) else 0
    return text[:start] + "".join(f"{mark} {line}\n" for line in lines) + text[start:]
