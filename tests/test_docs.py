"""The examples and links of the README and the pages under docs/."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if EXAMPLE.search(text)])
def test_examples_print_what_the_page_shows(page, monkeypatch):
    """A page's examples are doctests that share their names, and run from the project's folder."""
    monkeypatch.chdir(ROOT)
    assert all(example.startswith(">>> ") for example in EXAMPLE.findall(PAGES[page]))
    unfenced = re.sub(r"^```.*", "", PAGES[page], flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(unfenced, {}, page, page, 0)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", EXAMPLE.sub("", PAGES[page]))
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]
