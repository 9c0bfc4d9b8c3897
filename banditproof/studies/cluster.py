"""Computing pieces on a Dask cluster.

A piece uses all of its worker's threads, but Dask would start one piece for each thread, and it
cannot move a piece that has started. So pieces wait here, and go to whichever worker is free.
"""

import logging
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from banditproof.model.errors import BanditError, warn
from banditproof.model.kinds import Json
from banditproof.studies.pieces import Piece, unpacked

if TYPE_CHECKING:
    from distributed import Client, Future

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 0.5  # between looks for a free worker
_PATIENCE_SECONDS = 3  # without any worker, before we say so
_CARRY_ON = "finished pieces are saved, so the same command carries on"
_ONE_AT_A_TIME = threading.Lock()


class _Answer(NamedTuple):
    result: Json
    warned: list[str]


class _Sent(NamedTuple):
    name: str
    worker: str | None


@contextmanager
def connected(scheduler: "str | Client | None") -> Iterator["Client | None"]:
    """A Dask client for an address. A client, or None, is passed through."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise BanditError(
            'a scheduler needs Dask; run pip install ".[cluster]" in the clone'
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BanditError(f"cannot reach the scheduler at {scheduler}: {error}") from None
    try:
        yield client
    finally:
        # Closing a client that is trying to reconnect makes Dask log a traceback.
        with silence_logging_cmgr(logging.CRITICAL):
            client.close()


def computed(client: "Client", pieces: dict[str, Piece]) -> Iterator[tuple[str, Json]]:
    """Each piece's name and result, as they finish."""
    unsent = deque(pieces)
    sent: dict[Future, _Sent] = {}
    finished: SimpleQueue[Future] = SimpleQueue()
    staffed_at, told = time.monotonic(), False
    while unsent or sent:
        with _reaching(client):
            tasks_by_worker = _tasks_by_worker(client)
            for worker in _free(tasks_by_worker, sent)[: len(unsent)]:
                name = unsent.popleft()
                future = client.submit(
                    _compute,
                    pieces[name].packed(),
                    pure=False,
                    workers=worker,
                    allow_other_workers=worker is not None,  # if that one is lost
                )
                sent[future] = _Sent(name, worker)
                future.add_done_callback(finished.put)
        if tasks_by_worker:
            staffed_at, told = time.monotonic(), False
        elif not told and time.monotonic() - staffed_at > _PATIENCE_SECONDS:
            warn("the scheduler has no workers, so the study is waiting; start one: dask worker")
            told = True
        for future in _arrivals(finished):
            name = sent.pop(future).name
            answer = _answer(client, future, pieces[name])
            yield name, answer.result
            for message in answer.warned:
                warn(message)


def _tasks_by_worker(client: "Client") -> dict[str, list[str]]:
    """Like `client.processing`, which would keep calling a lost scheduler for half a minute."""
    while client.status == "running":
        with suppress(TimeoutError):  # it may only be busy
            return client.sync(client.scheduler.processing, callback_timeout=_CONNECT_SECONDS)
    raise ConnectionError(f"the client is {client.status}")


def _free(tasks_by_worker: dict[str, list[str]], sent: dict["Future", _Sent]) -> list[str | None]:
    """The workers that have no piece of ours.

    An empty cluster gets one piece for no worker in particular, in case it grows on demand.
    """
    if not tasks_by_worker and not sent:
        return [None]
    ours, chosen = {future.key for future in sent}, {piece.worker for piece in sent.values()}
    return [
        worker
        for worker, tasks in tasks_by_worker.items()
        if worker not in chosen and ours.isdisjoint(tasks)
    ]


def _arrivals(finished: "SimpleQueue[Future]") -> list["Future"]:
    try:
        first = finished.get(timeout=_LOOK_SECONDS)
    except Empty:
        return []
    return [first, *(finished.get() for _ in range(finished.qsize()))]


@contextmanager
def _reaching(client: "Client") -> Iterator[None]:
    """Name the loss of the scheduler, which Dask reports differently at each stage."""
    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise BanditError(f"lost the scheduler; {_CARRY_ON} once it is back") from None


def _answer(client: "Client", future: "Future", piece: Piece) -> _Answer:
    from distributed import KilledWorker

    try:
        if future.status == "error":  # the piece's own failure, which is no fault of the scheduler
            return future.result()
        with _reaching(client):
            return future.result()
    except KilledWorker:
        raise BanditError(
            f"worker after worker died while computing {piece.policy} at horizon "
            f"{piece.question.horizons[0]:,}, perhaps for lack of memory; see the workers' logs; "
            f"{_CARRY_ON}"
        ) from None


def _compute(packed: tuple[Any, ...]) -> _Answer:
    """Runs on a worker, with that worker's threads."""
    from distributed import Reschedule, get_worker

    # A lost worker's piece can land on a busy one. Handing it back lets a free one take it.
    if not _ONE_AT_A_TIME.acquire(timeout=_LOOK_SECONDS):
        raise Reschedule
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            result = unpacked(packed, get_worker().state.nthreads).compute()
    finally:
        _ONE_AT_A_TIME.release()
    return _Answer(result, [str(warning.message) for warning in caught])
