"""What `train`, `predict` and `evaluate` share: tables in any number of files, read here or on a cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option
lazy from distributed import Client, KilledWorker

from trivium.cli.preloading import importing
from trivium.cli.shared import Reading, progress_bar, tell
lazy from trivium.tables.batched import BatchedTable, Place, open_batches
lazy from trivium.tables.options import ReadOptions
lazy from trivium.tables.schema import Schema

_CONNECT_SECONDS = 5

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="CSV, TSV, Excel, Parquet or JSON Lines; - for standard input. Several files or a glob are one table.",
    ),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, whose workers can read the files.")
]


@contextmanager
def scanned(
    files: list[str],
    reading: Reading,
    scheduler: str | None,
    kinds: Mapping[str, Any] | None = None,
    like: Schema | None = None,
) -> Iterator[BatchedTable]:
    options = ReadOptions(**reading)
    with _cluster(scheduler) as place:
        with progress_bar() as progress, nullcontext() if place else importing("trivium.tables.classifier"):
            table = open_batches(files, options, kinds, like, progress=progress, place=place)
        yield table


@contextmanager
def _cluster(address: str | None) -> Iterator[Place | None]:
    if address is None:
        yield None
        return
    if not address.strip():
        raise ValueError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    try:
        from trivium.distributed.tables import ClusterStore
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None

    try:
        # A trial, since a client's timeout also holds for its later connections, when the scheduler may be busy.
        Client(address, timeout=_CONNECT_SECONDS, set_as_default=False).close()
    except OSError:
        raise OSError(f"no Dask scheduler answered at {address} within {_CONNECT_SECONDS} s") from None
    except ValueError as error:
        raise ValueError(f"--scheduler {address} is not an address such as tcp://127.0.0.1:8786: {error}") from None
    with Client(address, set_as_default=False) as client:
        if not client.nthreads():
            tell(f"Waiting for a worker to join {address}.")
        try:
            yield partial(ClusterStore.of_pieces, client)
        except KilledWorker as error:
            raise OSError(f"workers keep dying on this table; they may lack memory. {error}") from None
