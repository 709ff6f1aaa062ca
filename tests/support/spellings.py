"""Categories as users type them, each with the declared category that it stands for."""

import rulescope as rs
from rulescope.logic.spelling import quote

# None stands for no category.
TYPED = {
    "employed": ["employed", "EMPLOYED", " Employed  "],
    "München": ["München", "MÜNCHEN", "münchen", "mÜnchen"],
    "Москва": ["москва", "МОСКВА", "мОсКвА "],
    "Straße": ["Straße", "STRASSE", "STRAẞE", "strasse"],
    "GRUSS": ["Gruß", "gruss"],
    "ΟΔΟΣ": ["ΟΔΟΣ", "οδος", "Οδοσ"],
    "İl": ["İl", "İL"],
    "il": ["il", "IL"],
    "kır": ["kır", "KıR"],
    "kir": ["kir", "KIR"],
    "Red": ["Red", " Red"],
    "red": ["red", "red "],
    " padded": [" padded", "PADDED"],
    "tab\t": ["tab\t", "TAB"],
    "ᲗᲑᲘᲚᲘᲡᲘ": ["ᲗᲑᲘᲚᲘᲡᲘ", "თბილისი"],
    "007": ["007", " 007 "],
    None: ["RED", "rEd", "Munchen", "ока", "7", "employee"],
}


def rules_for_spellings(relation="="):
    """Return rules that give each category as its class, rows for them, and the rows' classes."""
    names = [quote(name) for name in TYPED if name]
    negation = "not " if relation == "!=" else ""
    cases = "".join(f"if {negation}c {relation} {name} then {name}\n" for name in names)
    rules = rs.parse_rules(f'feature c: {{{", ".join(names)}}}\n{cases}else "unknown"')
    rows = [{"c": text} for texts in TYPED.values() for text in texts]
    return rules, rows, [name or "unknown" for name, texts in TYPED.items() for _ in texts]
