"""Renders the Jinja templates of pages and pictures, with every value escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup


def render(beside: str, name: str, **values: Any) -> Markup:
    """Fill the template `name`, which lies beside the module whose `__file__` is `beside`."""
    return Markup(_environment(Path(beside).parent).get_template(name).render(values))


@cache
def _environment(folder: Path) -> Environment:
    return Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
