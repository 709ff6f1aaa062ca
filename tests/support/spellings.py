"""Categories, and text that differs from them only in letter case, spaces or accents."""

import rulescope as rs
from rulescope.logic.spelling import quote

DECLARED = ["employed", "Red", "red", "München", "Straße", "İl", " padded", "end ", "tab\t", "007"]
LOOK_ALIKES = [
    "Employed", " employed", "employed ", "RED", "MÜNCHEN", "Munchen", "Mu\u0308nchen", "STRASSE",
    "il", "padded", "end", "tab", "7", " ",
]  # fmt: skip


def rules_for_spellings(relation="="):
    """Return rules that give each category as its class, rows for them, and the rows' classes."""
    names = list(map(quote, DECLARED))
    negation = "not " if relation == "!=" else ""
    cases = "".join(f"if {negation}c {relation} {name} then {name}\n" for name in names)
    rules = rs.parse_rules(f'feature c: {{{", ".join(names)}}}\n{cases}else "unknown"')
    rows = [{"c": text} for text in (*DECLARED, *LOOK_ALIKES)]
    return rules, rows, [*DECLARED, *["unknown"] * len(LOOK_ALIKES)]
