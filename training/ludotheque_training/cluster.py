"""Running jobs on Ray, on this machine or on a cluster. It needs the `ray` extra, and no torch."""

import logging
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from unittest import mock

import ludotheque
from ludotheque.support.errors import GaveUpError, InputError, shorten
from ludotheque.support.text import printable
from ludotheque_training.compile_time import add_remote_compile_time, measuring_compile_time

# Ray reads these as it is imported, and its processes inherit them.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    # Despite its name, this is what keeps Ray on loopback everywhere. Otherwise it listens on every
    # interface, and finds its own address with a socket aimed at a public DNS server.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    # Under `uv run`, Ray would copy the working folder and install it again for each worker.
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
)

import ray
from ray._private.node import Node
from ray.exceptions import RayError, RayTaskError

Item = TypeVar("Item")
Value = TypeVar("Value")

ATTEMPTS = 4
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """The call `function(argument)`, with a `name` for messages and what it reserves."""

    name: str
    function: Callable[[Any], Any]
    argument: Any
    cpus: int = 1
    gpus: int = 0


@dataclass(frozen=True)
class JobFailure:
    """What a job gives in place of its value."""

    reason: str
    is_lost: bool = False  # the worker went away, through no fault of the job's
    is_bad_input: bool = False


@contextmanager
def without_api_server() -> Iterator[None]:
    """Keep Ray from starting the server that probes cloud metadata even with its reports off."""
    with mock.patch.object(Node, "start_api_server"):
        yield


def _check_reachable(address: str) -> None:
    """Fail quickly if nothing answers at `address`. Ray itself would try for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65_536):
        raise InputError(f"--address must be the HOST:PORT of a Ray head, not {shorten(address)}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no Ray head answers at {address}: {error}") from None


@contextmanager
def connected(address: str | None, cpus: int | None) -> Iterator[None]:
    """Join the cluster at `address`, or start a private Ray that ends with the block."""
    settings: dict[str, Any] = {"address": "local", "num_cpus": cpus, "include_dashboard": False}
    if address is not None:
        _check_reachable(address)
        settings = {"address": address}
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with without_api_server(), warnings.catch_warnings(action="ignore"):  # Ray's own news
            ray.init(**settings, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:  # a node that is slow to start raises no narrower kind
        ray.shutdown()
        if address is None:
            raise GaveUpError(f"Ray could not start: {error}") from error
        raise InputError(
            f"cannot join the Ray cluster at {address}: {error.__cause__ or error}\n"
            "Run this command on one of its nodes, with the same Ray and the same token."
        ) from error
    if threading.current_thread() is threading.main_thread() and callable(on_sigterm):
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would exit, and save nothing
    with redirect_stdout(sys.stderr):  # Ray prints news of lost workers, which would spoil JSON
        try:
            yield
        finally:
            ray.shutdown()


def _attempt(function: Callable[[Any], Any], argument: Any, version: str) -> Any:
    """Run a job on a worker, and turn whatever goes wrong into a `JobFailure`."""
    if version != ludotheque.__version__:
        return JobFailure(f"a worker has Ludothèque {ludotheque.__version__}, not {version}")
    try:
        return function(argument)
    except KeyboardInterrupt:  # how training answers the SIGTERM of a node that shuts down
        return JobFailure("its node was stopped", is_lost=True)
    except (Exception, SystemExit) as error:
        is_bad_input = isinstance(error, InputError)
        reason = str(error) if is_bad_input else f"{type(error).__name__}: {error}"
        notes = getattr(error, "__notes__", [])  # they name the agent or the line of play
        return JobFailure("\n".join([reason, *notes]), is_bad_input=is_bad_input)


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def has_gpus() -> bool:
    """Whether any node of the Ray that was joined has a GPU."""
    return any(node.get("GPU") for node in _nodes())


def cpus_for(job: Job, nodes: Sequence[Mapping[str, float]]) -> float:
    """The cores that `job` reserves among `nodes`. Ray would wait for ever for a larger node."""
    sizes = [node.get("CPU", 0) for node in nodes if node.get("GPU", 0) >= job.gpus]
    if not sizes:
        raise InputError(f"{job.name} needs a GPU, and Ray has none")
    # A head with no cores may still be waiting for its workers.
    return min(job.cpus, max(sizes)) if job.gpus or max(sizes) else job.cpus


def _submit(job: Job) -> Any:
    cpus = cpus_for(job, _nodes())
    task = ray.remote(num_cpus=cpus, num_gpus=job.gpus, max_retries=0)(_attempt)
    return task.remote(job.function, job.argument, ludotheque.__version__)


def _collect(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        return JobFailure(f"a worker could not start it: {str(error).strip().splitlines()[-1]}")
    except RayError as error:
        return JobFailure(f"its worker was lost ({type(error).__name__})", is_lost=True)


def run_jobs(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    """Each job's index with its value or `JobFailure`, as they finish. Lost jobs are retried."""
    pending = {_submit(job): (index, 1) for index, job in enumerate(jobs)}
    while pending:
        (reference,), _ = ray.wait(list(pending))
        index, attempt = pending.pop(reference)
        outcome = _collect(reference)
        if isinstance(outcome, JobFailure) and outcome.is_lost and attempt < ATTEMPTS:
            print(printable(f"{jobs[index].name}: {outcome.reason}; retrying"), file=sys.stderr)
            pending[_submit(jobs[index])] = (index, attempt + 1)
        else:
            yield index, outcome


def _with_compile_time(function: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    with measuring_compile_time() as compiling:
        value = function(argument)
    return value, compiling.seconds


def values_in_order(jobs: Sequence[Job]) -> Iterator[Any]:
    """Yield each job's value once it and those before it are done. The first failure is raised."""
    ready, yielded, compile_seconds = {}, 0, 0.0
    timed = [replace(job, function=partial(_with_compile_time, job.function)) for job in jobs]
    for index, outcome in run_jobs(timed):
        if isinstance(outcome, JobFailure):
            kind = InputError if outcome.is_bad_input else GaveUpError
            raise kind(f"{jobs[index].name}: {outcome.reason}")
        ready[index], seconds = outcome
        compile_seconds = max(compile_seconds, seconds)
        while yielded in ready:
            yield ready.pop(yielded)
            yielded += 1
    add_remote_compile_time(compile_seconds)


def values_of(jobs: Sequence[Job]) -> list[Any]:
    """The value of each of `jobs`, in order. The first failure is raised."""
    return list(values_in_order(jobs))


def spread(
    function: Callable[[Item], Value],
    items: Sequence[Item],
    address: str | None = None,
    cpus: int | None = None,
) -> Iterator[Value]:
    """`map(function, items)`, on the Ray cluster at `address` or on so many `cpus` here.

    Until it is exhausted or closed, Ray runs, and whatever is printed goes to the error stream.
    """
    jobs = [Job(f"match {index + 1}", function, item) for index, item in enumerate(items)]
    with connected(address, cpus):
        yield from values_in_order(jobs)
