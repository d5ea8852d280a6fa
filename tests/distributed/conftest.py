import os
from unittest import mock

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def shared_client(tmp_path_factory):
    # Starting a cluster sets thread limits in this process's environment too, which other tests must not inherit.
    with mock.patch.dict(os.environ):
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Two worker processes on loopback, as the current client."""
    shared_client.wait_for_workers(2, timeout=60)
    with mock.patch.dict(os.environ), shared_client.as_current():
        yield shared_client
