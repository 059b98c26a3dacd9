"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from fitline import api
from fitline.cli import run
from fitline.fitting.options import KEYWORDS, flag

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """Python blocks, and the commands that end by themselves."""
    for language, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        elif language == "sh":
            commands = re.findall(r"^fitline .*", code.replace("\\\n", ""), re.MULTILINE)
            words = (shlex.split(command, comments=True)[1:] for command in commands)
            yield from (each for each in words if not {"studio", "--watch"} & set(each))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            assert run(example) == 0, example


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings)


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [keyword for keyword in KEYWORDS if f"`{flag(keyword)}" not in reference] == []


def test_the_example_in_the_docstring():
    assert tuple(doctest.testmod(api)) == (0, 1)
