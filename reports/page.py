"""Renders a report with its style, its scripts and a security policy that allows no others."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ..core.figures import counted, percent, with_interval
from ..core.templates import render

MOST_RULES = 1_000
_FOLDER = Path(__file__).parent
_SCRIPTS = "tables.js", "form.js", "machine.js"


def embedded(value: Any) -> Markup:
    """Return a value as JSON that cannot end the script element which holds it."""
    return Markup(json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))


def page(template: str, title: str, **values: Any) -> str:
    """Fill a template with these values, and with the style and scripts that every page holds."""
    script = "".join((_FOLDER / name).read_text("utf-8") for name in _SCRIPTS)
    return str(
        render(
            __file__,
            template,
            title=title,
            style=Markup((_FOLDER / "page.css").read_text("utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            counted=counted,
            percent=percent,
            with_interval=with_interval,
            **values,
        )
    )
