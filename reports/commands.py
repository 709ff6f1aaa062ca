"""Runs further commands for a page, and spells each as the command line that repeats it."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter
from typing import Any

from ..core.effort import Effort
from ..core.errors import LimitError
from ..core.guard import current_run

Command = Callable[..., Any]


@dataclass(frozen=True)
class Commands:
    """Collects, by the title of each part of a page, its command's call, or why it was `skipped`.

    `declared` gives the declarations of a command's options, by name.
    """

    declared: Callable[[Command], Mapping[str, Any]]
    effort: Effort
    calls: dict[str, tuple[Command, Mapping[str, Any]]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def note(self, title: str, command: Command, values: Mapping[str, Any]) -> None:
        """Note a call of a command with those of the values that it takes."""
        self.calls[title] = command, values

    def line(self, title: str) -> str:
        """Return the command line that equals a call."""
        command, values = self.calls[title]
        sides, words = list[str](), list[str]()
        for name, each in self.declared(command).items():
            if (value := values.get(name)) is None or each.option.is_python_only:
                continue
            if each.parameter.kind is Parameter.KEYWORD_ONLY or each.option.flag:
                words += _spelled(each, value)
            else:
                sides.append(str(value))
        words = [*words, "--", *sides] if any(s.startswith("-") for s in sides) else sides + words
        return shlex.join(["rulescope", command.__name__, *words])

    def attempt(self, title: str, command: Command, values: Mapping[str, Any]) -> Any:
        """Note a command and return its result, or None if there is no time left for it."""
        self.note(title, command, values)
        try:
            if current_run().was_interrupted:
                raise LimitError("Ctrl-C ended the work")
            self.effort.check()
            return self.run(command, **values)
        except LimitError as error:
            self.skipped[title] = error.cause
            return None

    def run(self, command: Command, /, *arguments: Any, **values: Any) -> Any:
        """Call a command with those of the values that it takes, in the time that is left."""
        if (left := self.effort.limit_left) is not None:
            values["time_limit"] = min(filter(None, [values["time_limit"], left]))
        values["progress"], taken = self.effort.report, self.declared(command)
        return command(*arguments, **{name: values[name] for name in values if name in taken})


def _spelled(declared: Any, value: Any) -> list[str]:
    """Return the words that give an option this value."""
    flag: str = declared.flag
    if declared.alternatives[0] is bool:
        has_opposite = declared.parameter.default is not False
        return [flag] if value else [f"--no-{flag.removeprefix('--')}"] * has_opposite
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [flag, str(value)]
    if declared.option.parse and not declared.takes_many:
        return [flag, ",".join(map(_as_cell, value))]
    return [word for each in value for word in (flag, str(each))]


def _as_cell(value: object) -> str:
    text = str(value)
    return '"{}"'.format(text.replace('"', '""')) if {",", '"'} & set(text) else text
