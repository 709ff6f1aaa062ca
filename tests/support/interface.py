"""Describe the public interface of rulescope, so that it can be compared with a release's.

The description maps each public name, member and command to its parameters. An attribute has None.
"""

import ast
import inspect
import re
import textwrap
from typing import Literal, NamedTuple, get_args, get_origin, get_type_hints

import typer.main

import rulescope as rs
from rulescope.cli.main import build_app

REQUIRED, OPTIONAL = "required", "optional"
_POSITIONAL_KINDS = {"positional_only", "positional_or_keyword", "argument", "repeated argument"}

# Methods with an underscore that users call through an operator, `print` or a notebook.
_PROTOCOLS = {"__add__", "__bool__", "__iter__", "__len__", "__str__", "_repr_html_"}
_ADDED_BY_SKLEARN = re.compile(r"set_\w+_request")


class Parameter(NamedTuple):
    """Holds a parameter's name and kind, and its default as text, `REQUIRED` or `OPTIONAL`."""

    name: str
    kind: str
    default: str


def describe():
    """Return the parameters of everything public, in the library and on the command line."""
    described = {}
    for name in rs.__all__:
        described |= _describe_value(name, getattr(rs, name))
    return described | _describe_command("rulescope", typer.main.get_command(build_app()))


def breaking_changes(before, after):
    """Yield each way in which a call that fits the parameters `before` no longer fits `after`."""
    old_positional, old_named = _by_position_and_name(before)
    new_positional, new_named = _by_position_and_name(after)
    for place, old in enumerate(old_positional):
        if place >= len(new_positional) or not _serves_for(new_positional[place], old):
            yield f"parameter {place + 1} is no longer {old}"
    for name, old in old_named.items():
        if name not in new_named or not _serves_for(new_named[name], old):
            yield f"{old} is gone or has changed"
    added = [new for name, new in new_named.items() if name not in old_named]
    for new in [*new_positional[len(old_positional) :], *added]:
        if new.default == REQUIRED:
            yield f"{new} is new and has no default"


def _by_position_and_name(parameters):
    """Split the parameters, leaving out `**options`, for which named ones may come to stand."""
    positional = [each for each in parameters if each.kind in _POSITIONAL_KINDS]
    others = [each for each in parameters if each.kind not in {*_POSITIONAL_KINDS, "var_keyword"}]
    return positional, {each.name: each for each in others}


def _serves_for(new, old):
    """Tell whether a parameter is as it was, or has only gained a default or may be repeated."""
    same_kind = new.kind in (old.kind, f"repeated {old.kind}")
    return new.name == old.name and same_kind and old.default in (new.default, REQUIRED)


def own_members(cls):
    """Return by name what a class and its bases in rulescope define for users."""
    return {
        name: member
        for base in reversed(_own_bases(cls))
        for name, member in vars(base).items()
        if _is_public(name)
    }


def is_method(member):
    return inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)


def _is_public(name):
    return name in _PROTOCOLS or not (name.startswith("_") or _ADDED_BY_SKLEARN.fullmatch(name))


def _own_bases(cls):
    return [base for base in cls.__mro__ if base.__module__.startswith("rulescope.")]


def _describe_value(name, value):
    if not inspect.isclass(value):
        return {name: _parameters(value)} | _describe_result(name, value)
    described = {name: _parameters(value.__init__)} | _describe_members(name, value)
    for base in value.__mro__[1:-1]:
        if base.__name__ in rs.__all__ or base.__module__ == "builtins":
            described[f"{name} is a {base.__name__}"] = None
    return described


def _describe_result(name, function):
    """Describe the class that a function returns, if it is ours and has no public name."""
    result = inspect.signature(function).return_annotation
    if inspect.isclass(result) and _own_bases(result) and result.__name__ not in rs.__all__:
        return _describe_members(f"{name}()", result)
    return {}


def _describe_members(name, cls):
    described = {f"{name}.{attribute}": None for attribute in _instance_attributes(cls)}
    for attribute, member in own_members(cls).items():
        path = f"{name}.{attribute}"
        if is_method(member) and attribute not in _PROTOCOLS:
            described |= _describe_value(path, getattr(cls, attribute))
        else:
            described[path] = None
    return described


def _instance_attributes(cls):
    """Return the public names that a class annotates as fields, or assigns to `self`."""
    names = set()
    for base in _own_bases(cls):
        names.update(inspect.get_annotations(base))
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    names.add(node.attr)
    return sorted(filter(_is_public, names))


def _parameters(function):
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            default = OPTIONAL
        elif parameter.default is parameter.empty:
            default = REQUIRED
        else:
            default = repr(parameter.default)
        if parameter.name != "self":
            parameters.append(Parameter(parameter.name, parameter.kind.name.lower(), default))
    return parameters


def _describe_command(name, command):
    hints = get_type_hints(inspect.unwrap(command.callback)) if command.callback else {}
    described = {name: []}
    for option in command.params:
        described[name] += _spellings(option, hints[option.name])
    for word, subcommand in getattr(command, "commands", {}).items():
        described |= _describe_command(f"{name} {word}", subcommand)
    return described


def _spellings(option, hint):
    """Yield a command's argument, or each spelling of an option and each value that it lists."""
    default = REQUIRED if option.required else repr(option.default)
    kind = "flag" if getattr(option, "is_flag", False) else option.param_type_name
    if option.multiple or option.nargs == -1:
        kind = f"repeated {kind}"
    if option.param_type_name == "argument":
        yield Parameter("", kind, default)  # users never type an argument's name
        return
    for flag in [*option.opts, *option.secondary_opts]:
        yield Parameter(flag, kind, default)
    for choice in _choices(hint):
        yield Parameter(f"{option.opts[0]} {choice}", "choice", OPTIONAL)


def _choices(hint):
    if get_origin(hint) is Literal:
        return get_args(hint)
    return [choice for part in get_args(hint) for choice in _choices(part)]
