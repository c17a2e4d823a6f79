"""Connect to Dask's workers, or start some. Dask is optional, so it is imported only then."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from importlib import metadata
from typing import Any, TypeVar

import numpy as np

from julei._messages import InputError, fragment

T = TypeVar("T")

ANSWER_SECONDS = 4.0
WORKER_SECONDS = 30.0


class Workers:
    """Results stay on the workers, as futures, until they are gathered. Dask makes a lost one again."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def start(self, task: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        """Return a future for each call. An argument may be a future."""
        return list(self.client.map(task, *map(list, arguments), pure=False))

    def gather(self, futures: list[Any]) -> list[Any]:
        return list(self.client.gather(futures))

    def run(self, task: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        return self.gather(self.start(task, *arguments))

    def total(self, futures: list[Any], plus: Callable[[T, T], T]) -> T:
        """Return the sum of some results, in an order that their number alone fixes."""
        from julei._backends.dask_blocks import reduced

        total: T = reduced(futures, partial(reduce, plus))
        return total

    def as_array(self, futures: list[Any], dtype: Any, *width: int) -> Any:
        """Return a Dask array with a block for each of some arrays, which have the same width."""
        from dask import delayed

        from julei._backends.dask_blocks import assembled

        return assembled(list(map(delayed, futures)), self.run(len, futures), np.empty((0, *width), dtype))

    def blocks(self, array: Any) -> list[Any]:
        """Return a future for each block of a Dask vector."""
        return list(self.client.compute(list(array.to_delayed())))


@contextmanager
def connect(address: str) -> Iterator[Workers]:
    """Yield the workers of the scheduler at an address, or for "local" new ones on this machine."""
    try:
        import dask.array  # noqa: F401
        import distributed
    except ImportError as error:
        text = "{--scheduler} needs Dask; install it with pip install {extra!r}."
        raise InputError(text, extra="julei[dask]") from error

    with ExitStack() as stack:
        if address.lower() == "local":
            client = stack.enter_context(distributed.Client(stack.enter_context(_local_cluster())))
        else:
            client = stack.enter_context(_client(address))
            _check_workers(client, address)
        try:
            yield Workers(client)
        except distributed.KilledWorker as error:
            text = "Workers died again and again; give each more memory, or see their logs."
            raise InputError(text) from error
        except distributed.client.FutureCancelledError as error:
            text = "The scheduler at {address!r} was lost, or cancelled the work."
            raise InputError(text, address=address) from error


def _local_cluster() -> Any:
    """Start a process for each core, since reading holds Python's global lock."""
    from distributed import LocalCluster

    environment = dict(os.environ)
    try:
        return LocalCluster(
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its page of health, on any free port
            silence_logs=logging.CRITICAL,  # or a mistake in a file comes with each worker's traceback
        )
    finally:  # Dask leaves the workers' limit of one thread here, where the sample is worked on
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


def _client(address: str) -> Any:
    from distributed import Client

    advice = fragment("give an address such as tcp://host:8786, or local")
    if not address.rpartition(":")[2].isdecimal():
        raise InputError("{--scheduler} {address!r} has no port; {advice}.", address=address, advice=advice)
    try:
        return Client(address, timeout=ANSWER_SECONDS)
    except OSError as error:
        raise InputError("No Dask scheduler answers at {address!r}.", address=address) from error
    except (ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0].removesuffix(".")
        text = "Can't reach {--scheduler} {address!r} ({cause}); {advice}."
        raise InputError(text, address=address, cause=cause, advice=advice) from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, WORKER_SECONDS)
    except TimeoutError as error:
        text = "The scheduler at {address!r} has no workers; start some with dask worker."
        raise InputError(text, address=address) from error
    own = metadata.version("julei")
    try:
        versions = {
            client.run_on_scheduler(metadata.version, "julei"),
            *client.run(metadata.version, "julei").values(),
        }
    except metadata.PackageNotFoundError:
        versions = set()
    if versions != {own}:
        text = "The scheduler at {address!r} and all its workers need julei {own}, as here."
        raise InputError(text, address=address, own=own)
