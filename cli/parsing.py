"""Turns the declared options of a function into a click command."""

import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

import click

from ..api.declaring import Declared
from ..core.errors import OptionError
from .console import reserve_output

_KEYWORD = re.compile(r"`(\w+)`")
_FOR_PYTHON = re.compile(r" Python also takes [^.]*\.")


class _Command(click.Command):
    """Lists in its help the arguments, its own options, and the shared ones by their headings."""

    def __init__(self, options: Mapping[str, Declared], name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._options = options

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            own = self._options.get(parameter.name or "")
            if own and is_argument(own):
                sections["Arguments"].append((_metavar(own), help_of(own, self._options)))
            elif record := parameter.get_help_record(ctx):
                sections.setdefault((own and own.option.heading) or "Options", []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def command_for(
    name: str, summary: str, options: Mapping[str, Declared], run: Callable[..., None]
) -> click.Command:
    """Return the command that calls `run` with `as_json` and the values that were given."""
    offered = {key: each for key, each in options.items() if not each.option.is_python_only}

    def callback(as_json: bool, **values: Any) -> None:
        given = {key: value for key, value in values.items() if value is not None and value != ()}
        _take_later_values(given, offered, click.get_current_context().args)
        run(as_json, {key: _parsed(offered[key], value) for key, value in given.items()})

    json_flag = click.Option(
        ["--json", "as_json"],
        is_flag=True,
        is_eager=True,
        callback=lambda _, __, wanted: reserve_output(wanted),
        help="Print one JSON object and nothing else.",
    )
    return _Command(
        offered,
        name,
        callback=callback,
        params=[*(_parameter(each, options) for each in offered.values()), json_flag],
        help=summary,
        context_settings={"allow_extra_args": True},
    )


def is_argument(declared: Declared) -> bool:
    """Tell whether the command line takes a value without a flag."""
    return declared.parameter.kind is not Parameter.KEYWORD_ONLY and not declared.option.flag


def help_of(declared: Declared, options: Mapping[str, Declared]) -> str:
    """Return an option's help, with other options named as the command line spells them."""

    def spelled(keyword: re.Match[str]) -> str:
        other = options.get(keyword[1])
        return (
            keyword[0] if other is None else _metavar(other) if is_argument(other) else other.flag
        )

    return _KEYWORD.sub(spelled, _FOR_PYTHON.sub("", declared.option.help))


def _parameter(declared: Declared, options: Mapping[str, Declared]) -> click.Parameter:
    default, first = declared.parameter.default, declared.alternatives[0]
    is_required = default is Parameter.empty or declared.option.is_required
    kind: Any = first if first in (int, float) and not declared.option.parse else str
    kind = click.Choice(declared.choices) if declared.choices else kind
    if is_argument(declared):
        shown = _metavar(declared) if is_required else f"[{_metavar(declared)}]"
        count = -1 if declared.takes_many else 1
        return click.Argument([declared.name], is_required, type=kind, nargs=count, metavar=shown)
    text, flag = help_of(declared, options), declared.flag
    if first is bool:
        flags = flag if default is False else f"{flag}/--no-{flag.removeprefix('--')}"
        return click.Option([flags, declared.name], is_flag=True, default=None, help=text)
    if declared.takes_many and not _metavar(declared).endswith("..."):
        text += " May be repeated."
    if default and not is_required:
        spelled = ",".join(map(str, default)) if isinstance(default, tuple) else default
        text += f"  [default: {spelled}]"
    return click.Option(
        [flag, *(["-o"] if flag == "--output" else []), declared.name],
        type=kind,
        required=is_required,
        multiple=declared.takes_many,
        metavar=declared.option.metavar,
        help=text,
    )


def _metavar(declared: Declared) -> str:
    return declared.option.metavar or declared.name.upper()


def _parsed(declared: Declared, value: Any) -> Any:
    parse = declared.option.parse or (lambda same: same)
    return list(map(parse, value)) if declared.takes_many else parse(value)


def _take_later_values(
    given: dict[str, Any], options: Mapping[str, Declared], surplus: list[str]
) -> None:
    """Give an option such as `--fixed A B C` its later values, which arrive as arguments."""
    flags = [each for each in options.values() if not is_argument(each)]
    takers = [each.name for each in flags if _metavar(each).endswith("...") and each.name in given]
    if len(takers) != 1:
        if surplus:
            raise OptionError(f"{surplus[0]!r} is one argument too many")
        return
    optional = [
        name
        for name, each in options.items()
        if is_argument(each) and each.parameter.default is not Parameter.empty and name in given
    ]
    given[takers[0]] = (*given[takers[0]], *map(given.pop, optional), *surplus)
