import pytest

from julei import read_table


@pytest.fixture
def save(tmp_path):
    """Return a function from a file's content to its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Return a function from a file's content to its table."""
    return lambda *arguments, **options: read_table(save(*arguments), **options)
