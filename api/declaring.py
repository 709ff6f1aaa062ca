"""Declares a command's options once, and derives its signature, docstring and checks from that.

An option is a parameter `name: Annotated[TYPE, Option(HELP)] = DEFAULT`. Options that commands
share stand in the groups of `options.py`, which a command takes as `**options: Unpack[GROUP]`.
Editors and mypy read both forms as they are. The command line and claims files read `declared`.
"""

import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from inspect import Parameter
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from ..core.errors import OptionError, suggestion
from ..core.guard import guarded_run
from ..files.output import plan_outputs

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Options = Mapping[str, Any]
"""The values of a command's options, by name."""

_WIDTH = 92
_MODULES = re.compile(r"\b(?:[a-z_]+\.)+(?=[A-Z])")


@dataclass(eq=False)
class Option:
    """Holds what a type and a default do not say about an option.

    `help` serves Python and the command line alike, so it names another option as `its_keyword`.
    `metavar` stands for the value in `--help`. If it ends in "...", one flag takes several values.
    """

    help: str
    metavar: str | None = None
    _: KW_ONLY
    default: Any = None  # in a group, whose fields cannot have one
    between: tuple[float, float] | None = None
    is_output: bool = False  # it names a file to write, which may replace no input
    per_claim: bool = False  # a claims file may set it for one claim
    # The rest is about the command line.
    parse: Callable[[str], Any] | None = None  # by default, the type's first alternative does
    flag: str | None = None  # another spelling, or the flag of a parameter that Python takes bare
    is_required: bool = False
    is_python_only: bool = False
    heading: str = ""  # of its group, if commands share it


def under(heading: str) -> Callable[[Result], Result]:
    """Mark a group of shared options, which help and the manual list under this heading."""

    def mark(group: Result) -> Result:
        for each in of_group(group).values():
            each.option.heading = heading
        return group

    return mark


def file(help: str, metavar: str = "FILE", **more: Any) -> Option:
    """Declare an option that the command line takes as a path, and never as text in its place."""
    return Option(help, metavar, parse=Path, **more)


def output_file(help: str, metavar: str = "FILE", **more: Any) -> Option:
    """Declare an option that names a file to write."""
    return file(help, metavar, is_output=True, **more)


@dataclass(frozen=True)
class Declared:
    """Holds one option of a command: its parameter with the bare type, and all else."""

    parameter: Parameter
    option: Option

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def flag(self) -> str:
        return self.option.flag or f"--{self.name.replace('_', '-')}"

    @property
    def alternatives(self) -> list[Any]:
        """Return the types that it may have, without None."""
        kind = self.parameter.annotation
        members = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
        return [member for member in members if member is not NoneType]

    @property
    def choices(self) -> tuple[str, ...]:
        """Return its values if its type lists them all."""
        kinds = self.alternatives
        return get_args(kinds[0]) if len(kinds) == 1 and get_origin(kinds[0]) is Literal else ()

    @property
    def takes_many(self) -> bool:
        """Tell whether its flag may be repeated."""
        is_repeated = (self.option.metavar or "").endswith("...") or self.parameter.default == ()
        return is_repeated or self.parameter.kind is Parameter.VAR_POSITIONAL

    def check(self, value: Any) -> None:
        """Raise OptionError if the value is none of its choices, or lies outside its range."""
        if value is None:
            return
        if self.choices and value not in self.choices:
            hint = suggestion(value, self.choices)
            raise OptionError(f"{value!r} is not a value of {self.flag}{hint}")
        if self.option.between and not self.option.between[0] <= value <= self.option.between[1]:
            least, most = self.option.between
            raise OptionError(f"{self.flag} lies between {least:,} and {most:,}, not {value}")

    def in_a_docstring(self) -> str:
        """Return its entry in the section Parameters."""
        kind, default = self.parameter.annotation, self.parameter.default
        spelled = kind if isinstance(kind, str) else inspect.formatannotation(kind)
        if self.choices:
            spelled = "{" + ", ".join(f'"{choice}"' for choice in self.choices) + "}"
        spelled = _MODULES.sub("", spelled).removesuffix(" | None")
        if default is not Parameter.empty:
            spelled += ", optional" if default in (None, ()) else f", default {default!r}"
        star = "*" * (self.parameter.kind is Parameter.VAR_POSITIONAL)
        text = textwrap.fill(
            self.option.help, _WIDTH, initial_indent="    ", subsequent_indent="    "
        )
        return f"{star}{self.name} : {spelled}\n{text}"


def command(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a public function or method from one whose parameters are all declared.

    It gets each option of its group, given or not, with ranges and choices checked. It replaces no
    file that it reads, and fails before any long work if an output cannot be written.
    """
    options, own = _declared_by(function), inspect.signature(function)
    receiver = [each for each in own.parameters.values() if each.name in ("self", "cls")]
    signature = own.replace(parameters=[*receiver, *(each.parameter for each in options.values())])

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{function.__qualname__}() {error}") from None
        bound.apply_defaults()
        for name, each in options.items():
            each.check(bound.arguments[name])
        paths = [bound.arguments[name] for name, each in options.items() if each.option.is_output]
        with guarded_run():
            plan_outputs([path for path in paths if isinstance(path, str | os.PathLike)])
            return function(*bound.args, **bound.kwargs)

    vars(checked).update(__signature__=signature, _declared=options)
    checked.__doc__ = _with_parameters(inspect.getdoc(function) or "", options)
    return checked


def declared(function: Callable[..., Any]) -> dict[str, Declared]:
    """Return the options of a `command`, by name."""
    return function._declared  # type: ignore[attr-defined, no-any-return]


def settings(kind: Callable[..., Result], options: Options, /, *first: Any, **more: Any) -> Result:
    """Call `kind`, such as Effort or another command, with those of the options that it takes.

    `first` and `more` are further arguments, which take the place of any options of their names.
    """
    names = list(inspect.signature(kind).parameters)[len(first) :]
    return kind(*first, **{name: value for name, value in options.items() if name in names} | more)


def _declared_by(function: Callable[..., Any]) -> dict[str, Declared]:
    options: dict[str, Declared] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            group = of_group(get_args(parameter.annotation)[0])
            options |= sorted(group.items(), key=lambda item: item[1].option.heading)
        elif name not in ("self", "cls"):
            kind, option = _split(parameter.annotation)
            options[name] = Declared(parameter.replace(annotation=kind), option)
    return options


def of_group(group: Any) -> dict[str, Declared]:
    """Return the options of a TypedDict, by name."""
    options = {}
    for name, annotation in group.__annotations__.items():
        kind, option = _split(annotation)
        parameter = Parameter(name, Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)
        options[name] = Declared(parameter, option)
    return options


def _split(annotation: Any) -> tuple[Any, Option]:
    kind, option = get_args(annotation)
    return kind.__forward_arg__ if isinstance(kind, ForwardRef) else kind, option


def _with_parameters(docstring: str, options: Mapping[str, Declared]) -> str:
    """Put the section Parameters before a docstring's first section."""
    if not options:
        return docstring
    summary, *rest = re.split(r"\n\n(?=\w+\n-{3,}\n)", docstring, maxsplit=1)
    entries = "\n".join(each.in_a_docstring() for each in options.values())
    return "\n\n".join([summary, f"Parameters\n----------\n{entries}", *rest])
