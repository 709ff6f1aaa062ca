"""The commands, snippets and rules in the manual run as they stand."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import rulescope as rs
from rulescope.core import limits

ROOT = Path(__file__).parent.parent
PAGES = [*sorted((ROOT / "docs").glob("*.md")), *ROOT.glob("*.md")]
BLOCKS = re.compile(r"^```(sh|python|rules)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCKS.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs(page, cli, loans, short_search):
    content = page.read_text("utf-8")
    shutil.copy(loans.data, "loans.csv")
    shutil.copy(loans.model, "loans.onnx")
    rs.train_formula("f1 & f2 | f3 & ~f4", output="formula.onnx")
    for name, text in re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', content, re.M | re.S):
        Path(name).write_text(text, "utf-8")
    for language, text in BLOCKS.findall(content):
        if language == "python":
            exec(text, {})
        elif language == "rules":
            assert rs.parse_rules(text).conditions
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                done = cli(*arguments)
                assert (program, done.code) == ("rulescope", 0), (arguments, done.err)


def test_the_readmes_first_command_runs(cli, shared, short_search):
    (line,) = re.findall(r"^\$ rulescope (.*)", (ROOT / "README.md").read_text("utf-8"), re.M)
    done = cli(*(word.replace("../shared/data", str(shared)) for word in line.split()))
    assert "Measured on 2,100 rows of train.csv" in done.out


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        assert not name.isupper() or re.search(rf"(?<![\d,]){value:,}(?!,?\d)", page), name
