import pytest

from julei.tables import parse_sheet, read_csv


@pytest.fixture
def load(tmp_path):
    """Return a function from a file's content to its sheet."""

    def load(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_csv(path, **options)

    return load


@pytest.fixture
def read(load):
    """Return a function from a file's content to its table."""
    return lambda *arguments, **options: parse_sheet(load(*arguments, **options))
