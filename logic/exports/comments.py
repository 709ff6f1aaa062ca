"""Puts the opening comment on an export, in the syntax of its form."""

from collections.abc import Sequence

from ...core.choices import Form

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
