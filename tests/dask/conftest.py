from multiprocessing import forkserver

import dask
import pytest
from distributed import Client, LocalCluster

THRIFT = {  # workers that are quick to replace, and idle without watching themselves
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "1h",
}


def pytest_itemcollected(item):
    if "client" in item.fixturenames:
        item.add_marker(pytest.mark.subprocess)


@pytest.fixture(scope="package")
def client():
    """Two worker processes of one thread each, on loopback."""
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    health_page = {"dashboard_address": "127.0.0.1:0"}  # or it takes port 8787, on every interface
    forkserver.set_forkserver_preload(
        ["dask.array", "dask.dataframe", "distributed", "numba", "sklearn.base"]
    )
    forkserver.ensure_running()
    with (
        dask.config.set(THRIFT),
        LocalCluster(**settings, memory_limit=None, scheduler_kwargs=health_page) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def threads():
    """Dask's plain scheduler, whether or not there is a client."""
    with dask.config.set(scheduler="threads"):
        yield
