"""Processes that start in milliseconds, can be paused, and never outlive this one.

A server imports the package once, and forks a process for each job. So a job gets none of this
process's memory, which holds the true state of every game. The server kills all its processes
when its connection closes, which happens however this process ends.
"""

import faulthandler
import importlib
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe, reduction
from multiprocessing.connection import Connection
from typing import Any, Self

import cloudpickle

from ludotheque.support.errors import GaveUpError, InputError
from ludotheque.support.threads import Threads, check_interrupt, uninterrupted

CAN_FORK = hasattr(os, "fork")
MEMORY_BYTES = 2 * 2**30  # the most that one process may allocate
_KEPT_OUTPUT = 20_000  # bytes, at each end of what a process prints
_WAKE_SECONDS = 0.1
_FORK = 0  # a request to the server; any other is the id of a process to end
# One core for each process, and the same order of a set's items in every run.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}

Job = Callable[[Connection, Any], None]  # takes its connection, and what the server prepared


class ForkServer:
    """Starts processes that share the value of `prepare()`, which only the server calls.

    The server starts when it is first needed, and ends with the outermost `with` block.
    """

    def __init__(self, prepare: Callable[[], Any]) -> None:
        self._prepare, self._lock, self._depth = prepare, threading.RLock(), 0
        self._server: subprocess.Popen[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ForkServer, (self._prepare,)

    def __enter__(self) -> Self:
        with self._lock:
            self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._server and not self._depth:
                self._control.close()
                self._server.terminate()
                self._server.wait()
                self._server = None

    def _launch(self) -> None:
        if not CAN_FORK:
            raise InputError("a clock needs Linux or macOS; on Windows, use WSL")
        prepare = _pickled(self._prepare)
        self._control, theirs = Pipe()
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # so that it survives a kill of our group, to clear up
            )
        self._control.send_bytes(prepare)
        self._answer()

    def _answer(self) -> Any:
        try:
            return self._control.recv()
        except (EOFError, OSError):
            raise GaveUpError("the process that starts the agents' processes has ended") from None

    def start(self, job: Job) -> "Process":
        """Run a `job` in a new process."""
        message = _pickled(job)
        with self._lock:
            if not self._depth:
                raise GaveUpError("the agents' processes have been stopped")
            if not self._server:
                self._launch()
            (ours, theirs), (output, printing) = Pipe(), Pipe(duplex=False)
            with theirs, printing, uninterrupted():
                self._control.send(_FORK)
                for end in (theirs, printing):
                    reduction.send_handle(self._control, end.fileno(), 0)
                process = Process(self, self._answer(), ours, output)
        ours.send_bytes(message)
        return process

    def end(self, pid: int) -> int:
        """Kill a process and those that it started. Return its exit code, or minus its signal."""
        _signal(pid, signal.SIGKILL)
        with self._lock, uninterrupted():
            self._control.send(pid)
            return int(self._answer())


class Process:
    """A job's process. What it prints is kept, but for the middle of a long output."""

    def __init__(
        self, server: ForkServer, pid: int, connection: Connection, output: Connection
    ) -> None:
        self._server, self._pid, self._connection, self._output = server, pid, connection, output
        self._head = self._tail = b""
        self._events = select.poll()
        for end in (connection, output):
            self._events.register(end, select.POLLIN)

    def send(self, message: object) -> None:
        """Send a `message`. If the process has ended, the next `receive` says so."""
        with suppress(ConnectionError):
            self._connection.send(message)

    def receive(self, deadline: float) -> Any:
        """Its next message. Raise TimeoutError after the `deadline`, and EOFError if it ended."""
        while True:
            left = deadline - time.monotonic()
            ready = dict(self._events.poll(1000 * min(max(left, 0), _WAKE_SECONDS)))
            if self._output.fileno() in ready:
                self._read_output()
            if self._connection.fileno() in ready:
                try:
                    return self._connection.recv()
                except OSError:
                    raise EOFError from None
            if left <= 0:
                raise TimeoutError
            check_interrupt()

    def _read_output(self) -> None:
        data = os.read(self._output.fileno(), 2**16)  # a whole pipe
        if not data:
            self._events.unregister(self._output)
        room = _KEPT_OUTPUT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_OUTPUT:]

    def printed(self) -> str:
        """What it has printed."""
        gap = b"\n[...]\n" if len(self._tail) == _KEPT_OUTPUT else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    def pause(self) -> None:
        """Keep it, and the processes that it started, from running until `resume`."""
        _signal(self._pid, signal.SIGSTOP)

    def resume(self) -> None:
        """Let it run again."""
        _signal(self._pid, signal.SIGCONT)

    def print_stack(self) -> None:
        """Have it print where it is, and end."""
        os.kill(self._pid, signal.SIGUSR1)
        with suppress(TimeoutError, EOFError):
            self.receive(time.monotonic() + _WAKE_SECONDS)

    def end(self) -> int:
        """As `ForkServer.end`."""
        with self._connection, self._output:
            code = self._server.end(self._pid)
            if self._output.fileno() in dict(self._events.poll(0)):
                self._read_output()
        return code


def map_in_processes(
    function: Callable[[Any], Any], items: Sequence[Any], threads: Threads
) -> Generator[Any, None, None]:
    """`function` of each of the `items`, with a process for each of the `threads`.

    It gives None for an item that no process could do, which the caller may then do itself.
    """
    own = threading.local()
    with ForkServer(partial(importlib.import_module, "ludotheque.api")) as server:

        def call(item: object) -> Any:
            with suppress(EOFError, InputError, GaveUpError):
                if not hasattr(own, "process"):
                    own.process = server.start(partial(_apply_to_messages, function))
                own.process.send(item)
                return own.process.receive(math.inf)
            return None

        yield from threads.map(call, items)


def _apply_to_messages(function: Callable[[Any], Any], connection: Connection, _: object) -> None:
    while True:
        connection.send(function(connection.recv()))


def _pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:  # an object's own code decides how it is pickled
        raise InputError(
            f"on a clock, the game and the agents go to other processes, and one cannot ({error}); "
            "give its class or its file, instead of an object"
        ) from error


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that has ended
        os.killpg(group, number)


def _serve(control: Connection) -> None:
    running = set[int]()

    def leave(*_: object) -> None:
        for pid in running:
            _signal(pid, signal.SIGKILL)
        os._exit(0)  # nothing is left to save, and unloading Numba is slow

    signal.signal(signal.SIGTERM, leave)
    prepared = control.recv()()
    try:
        control.send(None)
        while True:
            if (pid := control.recv()) != _FORK:
                running.remove(pid)
                control.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            ends = [reduction.recv_handle(control) for _ in range(2)]
            if not (pid := os.fork()):
                control.close()
                _run_job(Connection(ends[0]), ends[1], prepared)
            running.add(pid)
            with suppress(OSError):  # whichever of the two comes first makes its group
                os.setpgid(pid, pid)
            for end in ends:
                os.close(end)
            control.send(pid)
    finally:  # the connection has closed
        leave()


def _run_job(connection: Connection, output: int, prepared: Any) -> None:
    import resource  # Windows lacks it

    try:
        os.setpgid(0, 0)
        os.set_inheritable(connection.fileno(), False)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output, stream.fileno())
        with suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        faulthandler.enable()
        faulthandler.register(signal.SIGUSR1, chain=True)
        connection.recv()(connection, prepared)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
