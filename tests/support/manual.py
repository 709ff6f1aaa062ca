"""Find the examples in the manual's pages, and paste their real output into them.

An example is a command after `$ ` in a `console` block, with its output below it, or a `python`
block, with its output in a `text` block straight after it. The word `varies` after a block's
language marks output that depends on floating point or on a search. `sh` blocks hold set-up
commands, which are not run.

To run the examples of some pages in a real shell, and replace the output that they show:

    python tests/support/manual.py README.md docs/extract.md
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
SHOW_EXIT_CODE = "echo $?"

_BLOCK = re.compile(r"^```(?P<language>\w+)(?P<varies> varies)?\n(?P<body>.*?)^```\n", re.M | re.S)
_COMMAND = re.compile(r"^\$ (?P<source>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.M)
_PRINTED = re.compile(r"\n```text\n(?P<output>.*?)^```\n", re.M | re.S)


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
    for name in sys.argv[1:]:
        refresh(Path(name))
