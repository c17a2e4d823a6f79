"""The `julei` command. Its modules import the library only once a command runs, which keeps --help quick."""

from julei.cli._app import main

__all__ = ["main"]
