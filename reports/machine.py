"""The page about a machine."""

from typing import Any

from markupsafe import Markup

from ..api.grammars.languages import compare_grammars
from ..api.inputs.grammars import as_language, name_of
from ..core.effort import Effort
from ..core.errors import OptionError
from ..grammars import diagrams
from ..grammars.learning import GrammarLearning
from ..grammars.machine import Machine
from .page import page


def machine_page(source: Any, truth: Any, effort: Effort, encoding: str | None) -> str:
    learning = source if isinstance(source, GrammarLearning) else None
    source = learning.machine if learning else source
    machine = as_language(source, encoding)
    if not isinstance(machine, Machine):
        raise OptionError(
            "a report needs the machine behind a grammar; save it with grammar learn --machine"
        )
    verdict = learning.verdict if learning else None
    if truth is not None:
        limit = effort.limit_left
        verdict = compare_grammars(source, truth, time_limit=limit, encoding=encoding)
    automaton = diagrams.automaton(machine)
    return page(
        "machine.html.jinja",
        f"A machine of {machine.states} states",
        files=[name for each in (source, truth) if (name := name_of(each, ""))],
        machine=machine,
        verdict=verdict,
        automaton=automaton.picture(),
        obstacle=automaton.obstacle(),
        subnets=diagrams.subnets(machine).picture(),
        search=Markup(learning.plot()) if learning else None,
    )
