"""`report` on a machine: loads it, and compares it with a grammar if one is given."""

from typing import Any

from ..core.effort import Effort
from ..core.errors import OptionError
from ..grammars.learning import GrammarLearning
from ..grammars.opening import Language, name_of
from ..reports.machine import machine_page
from .grammars import compare_grammars


def machine_report(source: Any, truth: Any, effort: Effort, encoding: str | None) -> str:
    """Return the page on a machine, a saved machine or the result of `learn_grammar`."""
    learning = source if isinstance(source, GrammarLearning) else None
    source = learning.machine if learning else source
    machine = Language(source, encoding, None).machine
    if machine is None:
        raise OptionError(
            "a report needs the machine behind a grammar; save it with grammar learn --machine"
        )
    verdict = learning.verdict if learning else None
    if truth is not None:
        verdict = compare_grammars(
            source, truth, seed=effort.seed, time_limit=effort.limit_left, encoding=encoding
        )
    files = [name for each in (source, truth) if (name := name_of(each, ""))]
    return machine_page(machine, verdict=verdict, learning=learning, files=files)
