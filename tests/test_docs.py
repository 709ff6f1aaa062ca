"""The manual's examples run as they are typed, and print what their pages show.

`support/manual.py` says how an example is written, and refreshes the output in a page.
"""

import re
import runpy
import shlex
from fnmatch import fnmatch
from pathlib import Path

import manual
import pytest
from manual import PAGES, ROOT

import rulescope as rs
from rulescope.core import limits


def pages_with(find):
    pages = [page for page in PAGES if any(find(page.read_text("utf-8")))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def first_lines(text, count):
    return "".join(text.splitlines(keepends=True)[: int(count)])


def run_command(words, cli):
    """Return a command's exit code and output. Staying in this process saves the start-up."""
    match words:
        case [*command, "|", "head", "-n", count]:
            code, output = run_command(command, cli)
            return code, first_lines(output, count)
        case [*command, "|", "tail", "-n", count]:
            code, output = run_command(command, cli)
            return code, "".join(output.splitlines(keepends=True)[-int(count) :])
        case ["head", "-n", count, name]:
            return 0, first_lines(Path(name).read_text("utf-8"), count)
        case ["cat", name]:
            return 0, Path(name).read_text("utf-8")
        case ["rulescope", *arguments]:
            done = cli(*arguments)
            return done.code, manual.as_shown(done.out, done.err)
    pytest.fail(f"this test cannot run {shlex.join(words)}")


@pytest.mark.parametrize(
    ("other", "is_alike"),
    [
        ("if f1 > -2,500.25 then 1  # 100% agree\nelse 0\n", True),
        ("if f2 > 3 then 1  #  9.5% agree\nelse 0\n", False),
        ("if f1 <= 3 then 1  #  9.5% agree\nelse 0\n", False),
        ("if f1 > 3 then 1  #  9.5% agree\n", False),
        ("else 0\nif f1 > 3 then 1  #  9.5% agree\n", False),
    ],
)
def test_only_numbers_are_free_in_output_that_varies(other, is_alike):
    shown = "if f1 > 3 then 1  #  9.5% agree\nelse 0\n"
    assert (manual.shape(other) == manual.shape(shown)) is is_alike


@pages_with(manual.examples)
def test_a_page_runs_from_a_fresh_clone(page, cli, capfd):
    manual.copy_sample_files(Path.cwd())
    examples = list(manual.examples(page.read_text("utf-8")))
    code = 0
    for example, following in zip(examples, [*examples[1:], None], strict=True):
        if example.language == "python":
            exec(example.source, {})
            code, output = 0, capfd.readouterr().out
        elif example.source == manual.SHOW_EXIT_CODE:
            code, output = 0, f"{code}\n"
        else:
            code, output = run_command(shlex.split(example.source), cli)
        if following is None or following.source != manual.SHOW_EXIT_CODE:
            assert code == 0, (example.source, output)
        if example.varies and example.source != manual.SHOW_EXIT_CODE:
            assert manual.shape(output) == manual.shape(example.output), example.source
        else:
            assert output == example.output, example.source
    ignored = (ROOT / ".gitignore").read_text("utf-8").splitlines()
    for written in filter(Path.is_file, Path.cwd().iterdir()):
        assert any(fnmatch(f"/{written.name}", pattern) for pattern in ignored), written.name


@pages_with(lambda text: manual.blocks(text, "rules"))
def test_the_rules_on_a_page_parse(page):
    for text in manual.blocks(page.read_text("utf-8"), "rules"):
        assert rs.parse_rules(text).conditions


def test_only_the_cluster_command_is_left_to_another_test():
    for page in PAGES:
        for block in manual.blocks(page.read_text("utf-8"), "sh"):
            for command in re.findall(r"^rulescope .*", block, re.M):
                assert "--scheduler" in command, page.name


def test_the_tables_of_options_follow_the_declarations():
    remedy = "run: python tests/support/manual.py docs/options.md"
    assert manual.OPTIONS_PAGE.read_text("utf-8") == manual.options_page(), remedy


def test_the_demo_runs_the_commands_that_the_readme_shows():
    recipe = (ROOT / "Makefile").read_text("utf-8").partition("\ndemo:")[2].partition("\n\n")[0]
    run = re.findall(r"/(rulescope .*?)(?:; test .*)?$", recipe, re.M)
    shown = [example.source for example in manual.examples((ROOT / "README.md").read_text("utf-8"))]
    assert list(map(str.split, run)) == [s.split() for s in shown if s != manual.SHOW_EXIT_CODE]


def test_the_loan_table_is_what_its_script_prints(capsys):
    runpy.run_path(str(ROOT / "examples" / "make_loans.py"))
    assert capsys.readouterr().out == (ROOT / "examples" / "loans.csv").read_text("utf-8")


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "examples" / "README.md"]:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            if name.startswith("https://"):
                continue
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, name, anchor)


def test_the_pages_that_the_source_names_exist():
    for source in [*ROOT.glob("[!.]*/**/*.py"), ROOT / "Makefile"]:
        for name in re.findall(r"\bdocs/\w+\.md", source.read_text("utf-8")):
            assert (ROOT / name).exists(), (source, name)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    for page in (ROOT / "docs").glob("*.md"):
        assert f"](docs/{page.name})" in readme


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        assert not name.isupper() or re.search(rf"(?<![\d,]){value:,}(?!,?\d)", page), name
