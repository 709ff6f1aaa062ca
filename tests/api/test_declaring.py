"""Checks that a keyword, its docstring and its flag follow from one declaration."""

import inspect
from typing import Annotated, Literal, Unpack

import pytest

import rulescope as rs
from rulescope.api import options as shared
from rulescope.api.declaring import Option, command, declared, of_group, settings
from rulescope.cli.commands import COMMANDS
from rulescope.cli.parsing import command_for
from rulescope.core.effort import Effort
from rulescope.files.reading import Reading
from rulescope.models.options import ModelOptions


@command
def paint(
    wall: Annotated[str, Option("The wall.")],
    *,
    coats: Annotated[int, Option("How often to paint `wall`.", "N", between=(1, 3))] = 2,
    finish: Annotated[Literal["matt", "gloss"], Option("The finish.")] = "matt",
    spare: Annotated[str | list[str], Option("Leave these out.", "PART...")] = (),
    **options: Unpack[shared.Efforts],
):
    """Paint a wall.

    Returns
    -------
    tuple
    """
    return wall, coats, finish, spare, settings(Effort, options).seed


def test_one_declaration_gives_the_keyword_the_docstring_and_the_flag():
    assert inspect.signature(paint).parameters["seed"].default == 0
    assert "coats : int, default 2\n    How often to paint `wall`." in paint.__doc__
    assert paint.__doc__.index("seed : int") < paint.__doc__.index("Returns")
    results = []
    flags = command_for("paint", "", declared(paint), lambda _, g: results.append(paint(**g)))
    words = ["north", "--coats", "3", "--seed", "7", "--spare", "door", "sill"]
    flags(words, standalone_mode=False)
    assert results == [("north", 3, "matt", ["door", "sill"], 7)]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"coats": 4}, rs.OptionError, "--coats lies between 1 and 3, not 4"),
        ({"finish": "glos"}, rs.OptionError, "did you mean 'gloss'"),
        ({"sede": 1}, TypeError, "paint.. got an unexpected keyword argument 'sede'"),
    ],
)
def test_a_value_is_checked_against_its_declaration(given, error, message):
    with pytest.raises(error, match=message):
        paint("north", **given)


@pytest.mark.parametrize(
    ("groups", "work"),
    [
        ([shared.Efforts], Effort),
        ([shared.Facts], Reading),
        ([shared.Models, shared.Booleans], ModelOptions),
    ],
)
def test_the_work_takes_just_the_declared_options_with_their_defaults(groups, work):
    defaults = {n: each.parameter.default for g in groups for n, each in of_group(g).items()}
    taken = {name: each.default for name, each in inspect.signature(work).parameters.items()}
    assert taken.items() <= defaults.items()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, cli):
    done = cli(*name.split(), "--help")
    assert (done.code, "--json" in done.out) == (0, True)
