"""Batches of work, run through joblib."""

from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from sktda_rank._extras import require

Item = TypeVar("Item")
Batch = TypeVar("Batch", bound=Sized)
Result = TypeVar("Result")

# Enough to hide the cost of a task, little enough to answer Ctrl-C at once.
POINTS_PER_BATCH = 10_000


def in_batches(
    items: Iterable[Item], size: Callable[[Item], int], limit: int = POINTS_PER_BATCH
) -> Iterator[list[Item]]:
    """Group consecutive items until their sizes reach `limit`, reading no further ahead."""
    batch, load = [], 0
    for item in items:
        batch.append(item)
        load += size(item) + 1
        if load >= limit:
            yield batch
            batch, load = [], 0
    if batch:
        yield batch


def map_batches(
    function: Callable[[Batch], Result],
    batches: Iterable[Batch],
    *,
    n_jobs: int | None,
    verbose: bool = False,
    total: int | None = None,
    label: str = "",
) -> Iterator[Result]:
    """Yield ``function(batch)`` in order, on threads unless joblib is configured otherwise."""
    bar = require("tqdm.auto", "progress").tqdm(total=total, desc=label) if verbose else None
    backend = get_active_backend()[0]
    if type(backend).__name__ == "DaskDistributedBackend":
        backend.submit = partial(_submit_to_dask, backend)
    tasks = (delayed(_counted)(function, batch) for batch in batches)
    try:
        for count, result in Parallel(n_jobs, prefer="threads", return_as="generator")(tasks):
            if bar is not None:
                bar.update(count)
            yield result
    finally:
        if bar is not None:
            bar.close()


def _submit_to_dask(backend: Any, task: Any, callback: Callable[[Any], None]) -> Future[Any]:
    """Pass on Dask's verdict that a task kills its workers: joblib drops it, and waits forever."""

    def report_failure(future: Future[Any]) -> None:
        if future.exception() is not None:
            callback(future.exception())

    future = type(backend).submit(backend, task, callback)
    future.add_done_callback(report_failure)
    return future


def _counted(function: Callable[[Batch], Any], batch: Batch) -> tuple[int, Any]:
    return len(batch), function(batch)
