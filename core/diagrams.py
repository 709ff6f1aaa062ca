"""Writes graphs in Graphviz's dot language, and as SVG where the extra `pictures` is installed."""

import html
from importlib.util import find_spec

from markupsafe import Markup

from . import limits
from .errors import OptionError
from .text import printable

FILLS = ("#dbeafe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe", "#fed7aa", "#a5f3fc", "#e5e7eb")
NO_GRAPHVIZ = "drawing SVG needs Graphviz: install rulescope with its extra [pictures]"
_FONT = 'fontname="Helvetica,Arial,sans-serif", fontsize=11'


class Diagram:
    """Collects the nodes and edges of a directed graph.

    A node's name is written as it is, so it must never be a user's text. Labels are escaped, and a
    label that is a list gets a line for each item.
    """

    def __init__(self, direction: str = "TB") -> None:
        self._lines = [
            f"graph [rankdir={direction}, {_FONT}]",
            f"node [{_FONT}]",
            f"edge [{_FONT}]",
        ]
        self.size = 0

    def node(self, name: str, label: str | list[str], **style: object) -> None:
        self._lines.append(f"{name} [{_attributes(label, style)}]")
        self.size += 1

    def edge(self, source: str, target: str, label: str | list[str] = "", **style: object) -> None:
        self._lines.append(f"{source} -> {target} [{_attributes(label, style)}]")
        self.size += 1

    def frame(self, label: str, names: list[str]) -> None:
        """Draw a labelled frame around the named nodes."""
        style = _attributes(label, {"style": "rounded", "color": "gray60"})
        members = "; ".join(names)
        self._lines.append(f"subgraph cluster{len(self._lines)} {{ graph [{style}]; {members} }}")

    def dot(self) -> str:
        """Return the diagram in the dot language."""
        return "digraph {\n" + "".join(f"  {line}\n" for line in self._lines) + "}\n"

    def obstacle(self) -> str | None:
        """Return the reason why the diagram cannot be drawn as SVG, or None if it can."""
        if self.size > limits.DRAWN_PARTS:
            return f"the diagram passes the limit of {limits.DRAWN_PARTS:,} nodes and edges for SVG"
        return None if find_spec("pygraphviz") else NO_GRAPHVIZ

    def svg(self) -> str:
        """Return the diagram as SVG. Raise OptionError if it cannot be drawn."""
        if obstacle := self.obstacle():
            raise OptionError(
                f"{obstacle}, or export to dot" if obstacle == NO_GRAPHVIZ else obstacle
            )
        import pygraphviz

        text: str = pygraphviz.AGraph(string=self.dot()).draw(format="svg", prog="dot").decode()
        return text[text.index("<svg") :]

    def picture(self) -> Markup | None:
        """Return the SVG for use in a page, or None if it cannot be drawn.

        It is safe as markup, since Graphviz escapes the labels.
        """
        return None if self.obstacle() else Markup(self.svg())


def _attributes(label: str | list[str], style: dict[str, object]) -> str:
    """Return a dot attribute list with the escaped label and the style."""
    lines = [label] if isinstance(label, str) else label
    # Graphviz reads both backslashes and HTML entities in a label.
    escaped = (html.escape(printable(line), quote=False).replace("\\", "\\\\") for line in lines)
    text = "\\n".join(escaped).replace('"', '\\"')
    return ", ".join(f'{name}="{value}"' for name, value in {"label": text, **style}.items())
