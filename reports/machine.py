"""The HTML report on a machine: its verdict, grammar, automaton and network."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from ..core.figures import counted
from ..grammars import diagrams
from ..grammars.alphabet import is_code
from ..grammars.learning import GrammarLearning
from ..grammars.machine import Machine
from ..grammars.verdict import LONGEST_TOKENS
from ..logic.verdict import Verdict
from .page import embedded, page

_FEW_STATES = 12  # whose diagrams can be read at the width of the page


def machine_page(
    machine: Machine,
    *,
    verdict: Verdict | None,
    learning: GrammarLearning | None,
    files: Sequence[str],
) -> str:
    """Return the page. `learning` adds a plot of the search, and `files` names the inputs."""
    automaton = diagrams.automaton(machine)
    return page(
        "machine.html.jinja",
        f"A machine of {counted(machine.states, 'state')}",
        files=files,
        machine=machine,
        program=embedded(_program(machine)),
        verdict=verdict,
        caveat=None if is_code(machine.alphabet.symbols) else LONGEST_TOKENS,
        automaton=automaton.picture(),
        is_large=machine.states > _FEW_STATES,
        obstacle=automaton.obstacle(),
        subnets=diagrams.subnets(machine).picture(),
        search=Markup(learning.plot()) if learning else None,
    )


def _program(machine: Machine) -> dict[str, Any]:
    """Return what `machine.js` needs to run the machine."""
    links = [
        link._asdict() | {"pushed": link.pushed, "popped": link.popped}
        for link in machine.network.links
    ]
    shape = {"testsTop": machine.network.shape.tests_top, "final": machine.states - 1}
    return {
        "symbols": machine.alphabet.symbols,
        "classes": machine.alphabet.classes,
        "spaces": machine.alphabet.spaces,
        "links": links,
        **shape,
    }
