"""An output's name fits its format, so that it never takes the place of a file of another."""

import zipfile

import pytest

import julei

ROWS = "x,y\n" + "".join(f"{row % 9}.5,{row % 7}.25\n" for row in range(30))


@pytest.fixture(scope="module")
def analysis():
    return julei.analyze({"x": [1.5, 2.5, 8.5, 9.25]}, k=2, method="kmeans")


@pytest.fixture(params=["report", "model"])
def write(request, analysis):
    return analysis.to_html if request.param == "report" else lambda path: julei.save(analysis, path)


@pytest.mark.parametrize(
    ("option", "name", "advice"),
    [
        ("--report", "b.csv", ".html"),
        ("--report", "a.PDF", ".html"),
        ("--report", "m.julei", ".html"),
        ("--report", "a.html.gz", ".html"),
        ("--save", "b.csv", ".julei"),
        ("--save", "b.xlsx", ".julei"),
        ("--save", "a.html", ".julei"),
        ("--out", "a.html", ".csv"),
        ("--out", "m.julei", ".csv"),
        ("--out", "b.parquet.gz", ".csv"),
    ],
)
def test_another_formats_name_is_refused_before_the_input_is_read(refusal, tmp_path, option, name, advice):
    assert f"extension {advice}" in refusal("cluster", tmp_path / "absent.csv", option, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_every_command_keeps_the_rule(refusal, table, tmp_path):
    (other := tmp_path / "b.csv").write_text(ROWS)
    assert ".html" in refusal("evaluate", table(ROWS), "--labels", "x", "--report", other)
    assert ".julei" in refusal("lvq", table(ROWS), "--target", "x", "--save", other)
    assert ".julei" in refusal("cluster", table(ROWS), "--scheduler", "local", "--save", other)
    assert other.read_text() == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "iris.data", "rows"])
def test_python_never_replaces_a_table(write, tmp_path, name):
    (path := tmp_path / name).write_text(ROWS)
    with pytest.raises(ValueError, match="Can't write"):
        write(path)
    assert path.read_text() == ROWS


def test_a_link_is_judged_by_the_file_that_it_leads_to(analysis, tmp_path):
    (path := tmp_path / "a.csv").write_text(ROWS)
    (link := tmp_path / "a.html").symlink_to(path)
    with pytest.raises(ValueError, match="not a report"):
        analysis.to_html(link)
    assert path.read_text() == ROWS


@pytest.mark.parametrize("name", ["result", "result.v2", "result.bin"])
def test_a_name_of_no_format_is_written_and_written_again(write, tmp_path, name):
    (path := tmp_path / name).touch()  # as a temporary file is
    write(path)
    written = path.read_bytes()
    write(path)
    assert path.read_bytes() == written != b""


def test_a_model_may_be_named_as_a_zip_but_replaces_no_other(analysis, tmp_path):
    for _ in range(2):
        julei.save(analysis, path := tmp_path / "m.zip")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows.csv", ROWS)
    with pytest.raises(ValueError, match="not a model"):
        julei.save(analysis, path)


def test_a_damaged_model_is_replaced_under_its_own_extension(analysis, tmp_path):
    (path := tmp_path / "m.julei").write_text("damaged")
    julei.save(analysis, path)
    assert julei.load(path).to_dict() == analysis.to_dict()


def test_rows_never_replace_a_model_or_a_report(write, refusal, table, tmp_path):
    write(path := tmp_path / "result")
    assert "not a table" in refusal("cluster", table(ROWS), "--out", path)
