"""A report or a saved model holds nothing from an unused column, a skipped line or the file's folder."""

import zipfile

import openpyxl
import pytest

from julei import analyze, load, save

SECRETS = ["code-77", "board only", "on leave", "private-folder", "Salaries", "furlong"]


def rows():
    body = [
        [100_000_000 + 7919 * i, 30 + i % 2 * 25 + i % 7, 50.5 + i % 2 * 40 + i % 11, "ab"[i % 2]]
        for i in range(60)
    ]
    body[3][0] = "code-77"
    for i, row in enumerate(body):
        row.append(f"{i}.5 furlong")
    return [
        ["Draft for the board only"],
        ["badge", "age", "pay", "team", "commute"],
        *body,
        ["One is on leave"],
    ]


@pytest.fixture(params=["csv", "xlsx"])
def staff(request, tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    path = folder / f"staff.{request.param}"
    if request.param == "csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows()))
        return path
    book = openpyxl.Workbook()
    for row in rows():
        book.active.append(row)
    book.create_sheet("Salaries").append([1, 2])
    book.save(path)
    return path


def leaks(path):
    content = path.read_bytes()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    return [secret for secret in SECRETS if secret.encode() in content]


@pytest.mark.parametrize(
    "words",
    [
        ["cluster", "-k", 2, "--method", "kmeans", "--report", "a.html", "--save", "a.julei"],
        ["evaluate", "--labels", "team", "--report", "a.html"],
        ["lvq", "--target", "team", "--save", "a.julei"],
    ],
    ids=lambda words: words[0],
)
def test_details_reach_only_the_terminal(command, staff, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    status, _, messages = command(words[0], staff, "--ignore", "badge,commute", *words[1:])
    assert status == 0
    assert all(secret in "".join(messages) for secret in ["code-77", "board only", "on leave"])
    assert [leaks(path) for path in tmp_path.glob("a.*")] == [[]] * sum("a." in str(word) for word in words)


def test_the_same_holds_in_python(staff, tmp_path):
    result = analyze(staff, k=2, method="kmeans", ignore=["badge", "commute"])
    save(result, tmp_path / "a.julei")
    result.to_html(tmp_path / "a.html")
    assert leaks(tmp_path / "a.julei") == leaks(tmp_path / "a.html") == []
    assert not any(secret in result._repr_html_() for secret in SECRETS)
    assert "board only" in "".join(result.warnings)
    assert "Skipped 1 row above the table." in load(tmp_path / "a.julei").warnings
