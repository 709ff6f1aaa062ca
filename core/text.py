"""Makes users' text safe to show in a terminal or a picture."""

_NAMED_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def printable(text: str) -> str:
    """Escape line breaks and every other character that a terminal would act on or hide."""
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def _escape(character: str) -> str:
    code = ord(character)
    numbered = f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
    return _NAMED_ESCAPES.get(character, numbered)
