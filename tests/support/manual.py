"""Find the examples in the manual's pages, and paste their real output into them.

An example is a command after `$ ` in a `console` block, with its output below it, or a `python`
block, with its output in a `text` block straight after it. The word `varies` after a block's
language marks output whose numbers depend on floating point; all else in it must still match. `sh`
blocks hold set-up commands, which are not run.

To run the examples of some pages in a real shell, and replace the output that they show:

    python tests/support/manual.py README.md docs/extract.md

Given `docs/options.md`, that writes the page anew from the commands' declarations.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from inspect import Parameter
from pathlib import Path
from typing import NamedTuple

from rulescope.cli.commands import COMMANDS
from rulescope.cli.parsing import help_of, is_argument

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
OPTIONS_PAGE = ROOT / "docs" / "options.md"
SHOW_EXIT_CODE = "echo $?"

_BLOCK = re.compile(r"^```(?P<language>\w+)(?P<varies> varies)?\n(?P<body>.*?)^```\n", re.M | re.S)
_COMMAND = re.compile(r"^\$ (?P<source>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.M)
_PRINTED = re.compile(r"\n```text\n(?P<output>.*?)^```\n", re.M | re.S)
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
_ABOUT_OPTIONS = """\
# Options

This page is generated from the declarations that also give `--help`. In [Python](python.md),
`--max-conditions` is `max_conditions`. Every command takes `--json`, and `-o` is short for
`--output`. A flag with `...` may be repeated. A command's `--help` explains its arguments, and says
which of the shared options it takes.
"""


class Example(NamedTuple):
    """Holds a command or a Python snippet, the output shown for it, and where that stands."""

    language: str
    source: str
    varies: bool
    output: str
    output_span: tuple[int, int]


def blocks(text, language):
    """Return the content of each code block in the given language."""
    return [block["body"] for block in _BLOCK.finditer(text) if block["language"] == language]


def examples(text):
    """Yield a page's examples in order."""
    for block in _BLOCK.finditer(text):
        language, varies = block["language"], bool(block["varies"])
        if language == "console":
            for found in _COMMAND.finditer(text, *block.span("body")):
                source = found["source"].replace("\\\n", "")
                yield Example(language, source, varies, found["output"], found.span("output"))
        elif language == "python":
            found = _PRINTED.match(text, block.end())
            if found is None:
                raise ValueError(f"no text block shows the output of:\n{block['body']}")
            yield Example(language, block["body"], varies, found["output"], found.span("output"))


def copy_sample_files(folder):
    """Give a folder the only part of a clone that an example may read."""
    shutil.copytree(ROOT / "examples", Path(folder) / "examples")


def as_shown(out, err):
    """Return what a page shows of a run: any warning or error, then the result, and no progress."""
    messages = re.findall(r"^(?:warning|error): .*\n(?:  .*\n)*", err, re.M)
    return "".join(messages) + out


def shape(output):
    """Return the lines of some output, with all numbers alike and without their padding."""
    return [" ".join(line.split()) for line in _NUMBER.sub("0", output).splitlines()]


def options_page():
    """Return the page that lists each shared option once, and then each command's own."""
    shared, usages, own = defaultdict(dict), {}, {}
    for name, command in COMMANDS.items():
        options, usage, rows = command.options, [name], []
        for each in options.values():
            if each.option.is_python_only:
                continue
            if is_argument(each):
                usage.append(_argument(each))
            elif each.option.heading:
                shared[each.option.heading].setdefault(each.option, _row(each, options))
            else:
                rows.append(_row(each, options))
        usages[name], own[name] = " ".join(usage), rows
    commands = [_command(name, usage, own) for name, usage in usages.items()]
    groups = [_section(heading, shared[heading].values()) for heading in sorted(shared)]
    parts = [_ABOUT_OPTIONS, "## Shared options\n", *groups, "## Commands\n", *commands]
    return "\n".join(parts)


def _command(name, usage, own):
    """Options that it shares with a simpler command are only named, if they are several."""
    rows, likewise = own[name], ""
    simpler = [other for other in own if len(own[other]) < len(rows)]
    for other in sorted(simpler, key=lambda other: -len({*rows} & {*own[other]})):
        if len(both := [row for row in rows if row in own[other]]) > 1:
            *flags, last = (f"`{re.search('--[a-z-]+', row)[0]}`" for row in both)
            likewise += f"\nIt takes {', '.join(flags)} and {last} as `{other}` does.\n"
            rows = [row for row in rows if row not in both]
    return _section(f"`{usage}`", rows) + likewise


def _section(heading, rows):
    table = ["", "| Option | Meaning |", "|---|---|", *rows] if rows else []
    return "\n".join([f"### {heading}", *table, ""])


def _argument(declared):
    name = (declared.option.metavar or declared.name.upper()).removesuffix("...")
    name += "..." * declared.takes_many
    is_required = declared.parameter.default is Parameter.empty or declared.option.is_required
    return name if is_required else f"[{name}]"


def _row(declared, options):
    flag, default, text = declared.flag, declared.parameter.default, help_of(declared, options)
    if declared.alternatives[0] is bool:
        spelled = flag if default is False else f"{flag}/--no-{flag.removeprefix('--')}"
    else:
        value = "|".join(declared.choices) or declared.option.metavar or declared.name.upper()
        spelled = f"{flag} {value.removesuffix('...')}{'...' * declared.takes_many}"
    if default is Parameter.empty or declared.option.is_required:
        text += " Required."
    elif default not in (None, ()) and not isinstance(default, bool):
        text += f" Default: {','.join(map(str, default)) if type(default) is tuple else default}."
    return "| {} | {} |".format(*(cell.replace("|", "\\|") for cell in (f"`{spelled}`", text)))


def refresh(page):
    """Run a page's examples in a temporary folder, and write their output into the page."""
    text, pieces, position, code = page.read_text("utf-8"), [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        copy_sample_files(folder)
        for example in examples(text):
            if example.source == SHOW_EXIT_CODE:
                output = f"{code}\n"
            else:
                program = sys.executable if example.language == "python" else "bash"
                command = [program, "-c", example.source]
                done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
                output, code = as_shown(done.stdout, done.stderr), done.returncode
                if code:
                    sys.stderr.write(f"{page.name}: exit code {code}: {example.source}\n")
                    sys.stderr.write(done.stderr)
            start, end = example.output_span
            pieces += [text[position:start], output]
            position = end
    page.write_text("".join([*pieces, text[position:]]), "utf-8")


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for page in map(Path, sys.argv[1:]):
        if page.resolve() == OPTIONS_PAGE.resolve():
            page.write_text(options_page(), "utf-8")
        else:
            refresh(page)
