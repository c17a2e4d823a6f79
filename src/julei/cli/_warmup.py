"""`julei warmup`."""

from julei.cli._output import working
from julei.report import printable


def warmup() -> None:
    """Compile now what the commands and the estimators commonly need, so that no first run waits.

    It takes some minutes, once for each installation and processor. JULEI_CACHE_DIR chooses the folder.
    """
    from julei.analysis._warmup import warm_up

    with working():
        folder = warm_up()
    print(printable(f"The compiled code is in {folder}"), flush=True)
