"""The examples and links of the README and the other pages."""

import doctest
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from docs import generate
from julei import _backends, distances
from julei.cli import main

ROOT = Path(__file__).parents[1]


def read(*patterns):
    paths = [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
    return {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


MANUAL = read("README.md", "docs/*.md", "docs/methods/*.md")
PAGES = MANUAL | read("examples/README.md", "benchmarks/*.md")
REFERENCE = read("docs/reference/*.md")  # whose examples run as the docstrings' doctests
PUBLIC = dict(generate.exported())
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
NOT_RUN = (
    "pip install ",  # CI installs the project before the tests
    "make bench",  # the benchmarks install other libraries, and need idle cores
    "python -m benchmarks ",
    "dask scheduler ",  # servers, on several machines
    "dask worker ",
)


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(PAGES[page]) if kind == language]


def commands(page):
    """Yield the words of each command that can run here, and the output that the page shows, if it does."""
    for kind, text in BLOCK.findall(PAGES[page]):
        lines = text.replace("\\\n", "").splitlines(keepends=True)
        if kind == "console":
            yield shlex.split(lines[0].removeprefix("$ ")), "".join(lines[1:])
        elif kind == "sh":
            runnable = (shlex.split(line, comments=True) for line in lines if not line.startswith(NOT_RUN))
            yield from ((words, None) for words in runnable if words)


def anchors(path):
    """Return the names that code hosts give to a page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text(encoding="utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The examples, and small stand-ins for the files that the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("visits").mkdir()
    penguins = pd.read_csv("examples/penguins.csv")
    places = pd.DataFrame({"lat": [50 + row // 20 + row / 999 for row in range(40)], "lon": [8, 8.001] * 20})
    for name, table in {
        "new.csv": penguins[:5],
        "clustered.csv": penguins.assign(cluster=penguins.index // 120),
        "visits/1.csv": penguins,
        "airports.csv": places,
        "stops.csv": places,
    }.items():
        table.to_csv(name, index=False)


@pytest.mark.parametrize("page", PAGES)
def test_every_block_is_of_a_kind_that_is_checked(page):
    assert {kind for kind, _ in BLOCK.findall(PAGES[page])} <= {"python", "console", "sh", "json"}
    for text in blocks(page, "json"):
        json.loads(text)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_examples_print_what_the_page_shows(page, monkeypatch):
    """A page's examples are doctests that share their names, and run from the project's folder."""
    monkeypatch.chdir(ROOT)
    assert all(example.startswith(">>> ") for example in blocks(page, "python"))
    unfenced = re.sub(r"^```.*", "", PAGES[page], flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(unfenced, {}, page, page, 0)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))])
def test_commands_succeed_and_print_what_the_page_shows(page, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "120")
    for (program, *arguments), shown in commands(page):
        assert program == "julei"
        assert not re.search("--scheduler.(?!local )", " ".join(arguments))  # or it would reach for a host
        status = main(arguments)
        printed = re.sub("julei: compiling.*\n", "", "".join(capsys.readouterr()))
        assert status == 0, printed
        assert not shown or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES | REFERENCE)
def test_links_lead_to_files_and_headings(page):
    prose = BLOCK.sub("", (PAGES | REFERENCE)[page])
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [page for page in MANUAL if f"({page})" not in PAGES["README.md"]] == ["README.md"]


def test_the_manual_is_short():
    assert sum(len(text.split()) for text in MANUAL.values()) < 25_000


def test_the_reference_is_up_to_date():
    """`make docs` writes it again."""
    fresh = {f"docs/reference/{name}": text for name, text in generate.pages().items()}
    assert [page for page in fresh | REFERENCE if fresh.get(page) != REFERENCE.get(page)] == []


@pytest.mark.parametrize("value", PUBLIC, ids=PUBLIC.get)
def test_a_public_name_has_a_full_docstring(value):
    is_method_or_index = hasattr(value, "predict") or value.__name__.endswith("_score")
    needed = ["Summary", "See Also"] + ["References"] * is_method_or_index
    doc = generate.parsed(value)
    assert [title for title in needed if not any(doc[title])] == []


def test_the_architecture_names_files_that_exist_and_what_they_hold():
    mention = r"(?:(?:`(\w+)`\s+and\s+)?`(\w+)`\s+in\s+)?`((?:\w+/)+(?:[\w-]+\.\w+)?)`"
    text = PAGES["docs/architecture.md"] + distances.__doc__ + _backends.__doc__  # which it refers to
    for *names, path in re.findall(mention, text):
        file = (
            ROOT / path if path.startswith(("tests/", "docs/", "benchmarks/")) else ROOT / "src/julei" / path
        )
        assert file.exists()
        for name in filter(None, names):
            assert re.search(rf"^(def |class )?{name}\b", file.read_text(encoding="utf-8"), re.MULTILINE), (
                path
            )
