"""The examples and links of the README and the pages under docs/."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from julei.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
SESSION = re.compile(r"^```console\n\$ julei (.*?[^\\])\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if EXAMPLE.search(text)])
def test_examples_print_what_the_page_shows(page, monkeypatch):
    """A page's examples are doctests that share their names, and run from the project's folder."""
    monkeypatch.chdir(ROOT)
    assert all(example.startswith(">>> ") for example in EXAMPLE.findall(PAGES[page]))
    unfenced = re.sub(r"^```.*", "", PAGES[page], flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(unfenced, {}, page, page, 0)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if SESSION.search(text)])
def test_commands_print_what_the_page_shows(page, monkeypatch, tmp_path, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    for command, shown in SESSION.findall(PAGES[page]):
        assert main(shlex.split(command.replace("\\\n", ""))) == 0
        printed = re.sub("julei: compiling.*\n", "", "".join(capsys.readouterr()))
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", EXAMPLE.sub("", PAGES[page]))
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]
