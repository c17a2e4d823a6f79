import json

import pytest

from julei.cli import main


@pytest.fixture
def command(capsys):
    """Return a function that runs `julei`, and gives its status, output and messages."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        output, messages = capsys.readouterr()
        return status, output, [line for line in messages.splitlines() if "compiling" not in line]

    return run


@pytest.fixture
def result(command):
    """Return a function that runs `julei` with --json, and gives the object. Only strict JSON passes."""

    def run(*arguments):
        status, output, messages = command(*arguments, "--json")
        assert status == 0, messages
        return json.loads(output, parse_constant=pytest.fail)

    return run


@pytest.fixture
def refusal(command):
    """Return a function that runs a mistaken command, and gives its one line."""

    def run(*arguments):
        status, output, (message,) = command(*arguments)
        assert (status, output) == (2, "")
        assert message.startswith("julei: error: ")
        return message

    return run


@pytest.fixture
def table(tmp_path):
    """Return a function from a text, or from columns by name, to a file."""

    def write(text="", /, **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "table.csv"
        path.write_text(text or "".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return path

    return write
