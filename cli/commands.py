"""Lists the commands: the function behind each, and how its result is printed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from pkgutil import resolve_name
from typing import Any

import click

from ..api.declaring import Declared, declared
from . import printing
from .console import showing_progress
from .parsing import command_for
from .printing import Printer

_API = Declared.__module__.rpartition(".")[0]


@dataclass(frozen=True)
class Command:
    """Names a function or a method by its place in `api`, so that it is imported only if needed.

    For a method, `opener` names the function that gives its object, whose options come first.
    """

    place: str
    printer: Printer = printing.result
    opener: str | None = None

    @property
    def options(self) -> dict[str, Declared]:
        """Return all options that it takes."""
        return (declared(_found(self.opener)) if self.opener else {}) | declared(_found(self.place))

    def for_click(self, name: str) -> click.Command:
        """Return the command, with its flags and its help."""
        summary = (inspect.getdoc(_found(self.place)) or "").partition("\n\n")[0]
        return command_for(name, summary, self.options, self._run)

    def _run(self, as_json: bool, given: dict[str, Any]) -> None:
        function, receiver = _found(self.place), []
        with showing_progress(is_wanted="progress" in declared(function)) as progress:
            if self.opener:
                receiver = [_called(_found(self.opener), given)]
            result = _called(function, given | {"progress": progress}, *receiver)
        self.printer(result, given, as_json)


GROUPS = {
    "store": "Keep rules and facts in one file.",
    "graph": "Learn chain rules from a knowledge graph.",
    "grammar": "Learn pushdown machines, and read their grammars.",
}
COMMANDS = {
    "train": Command("train:train"),
    "extract": Command("extract:extract"),
    "predict": Command("predict:predictions", printing.predictions),
    "export": Command("export:export", printing.export),
    "report": Command("report:report", printing.page),
    "verify": Command("verify:verify", printing.verdict),
    "check": Command("check:check", printing.check),
    "why": Command("why:why", printing.reasons),
    "diff": Command("diff:diff"),
    "minimize": Command("minimize:minimize", printing.minimization),
    "audit": Command("audit:audit"),
    "explain": Command("explain:explain"),
    "regions": Command("regions:count_regions", printing.regions),
    "refine": Command("refine:refine"),
    "closure": Command("closure:closure", printing.closure),
    "triad": Command("triad:triad"),
    "store add": Command("store:Store.add", opener="store:store_at"),
    "store remove": Command("store:Store.remove", opener="store:store_at"),
    "store list": Command("store:Store.list", opener="store:store_at"),
    "store query": Command("store:Store.query", printing.closure, "store:store_at"),
    "store why": Command("store:Store.why", printing.closure, "store:store_at"),
    "store export": Command("store:Store.export", printing.program_text, "store:store_at"),
    "graph learn": Command("graphs:learn_graph"),
    "graph rules": Command("graphs:graph_rules", printing.graph_rules),
    "graph rank": Command("graphs:graph_rank"),
    "graph predict": Command("graphs:GraphModel.predict", opener="graphs:GraphModel.load"),
    "grammar sample": Command("grammars:sample_grammar", printing.sample),
    "grammar accepts": Command("grammars:accepts", printing.accepted),
    "grammar compare": Command("grammars:compare_grammars", printing.verdict),
    "grammar learn": Command("grammars:learn_grammar"),
}


def _found(place: str) -> Callable[..., Any]:
    return resolve_name(f"{_API}.{place}")  # type: ignore[no-any-return]


def _called(function: Callable[..., Any], given: Mapping[str, Any], *receiver: Any) -> Any:
    """Call a function with those of the given values that it declares."""
    options = declared(function)
    keywords = {name: value for name, value in given.items() if name in options}
    arguments = list(receiver)
    if any(each.parameter.kind is Parameter.VAR_POSITIONAL for each in options.values()):
        for name, each in options.items():
            if each.parameter.kind is Parameter.VAR_POSITIONAL:
                arguments += keywords.pop(name)
            elif each.parameter.kind is not Parameter.KEYWORD_ONLY:
                arguments.append(keywords.pop(name))
    return function(*arguments, **keywords)
