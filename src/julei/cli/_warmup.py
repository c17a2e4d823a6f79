"""`julei warmup`."""

import typer

from julei._messages import InputError
from julei.cli._output import write


def warmup() -> None:
    """Compile now what the commands commonly need, so that no first run waits.

    It takes some minutes, once for each installation and processor. JULEI_CACHE_DIR chooses the folder.
    """
    from julei.analysis._warmup import warm_up
    from julei.report import printable

    try:  # not under `working`, whose notice of compiling would break into the bar
        folder = warm_up()
    except InputError as mistake:
        raise typer.TyperException(mistake.message.render("command")) from mistake
    write(printable(f"The compiled code is in {folder}"))
