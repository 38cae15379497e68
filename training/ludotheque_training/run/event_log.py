"""A run's metrics as a file for TensorBoard."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ludotheque.support.files import naming_file


class EventLog:
    """A new event file in `folder`, which replaces whatever older ones have from `first_step` on.

    TensorBoard's own writer runs in a thread, where a full disk ends in a traceback.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._unwritten = io.BytesIO()
        self._add(file_version="brain.Event:2")
        self._add(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def _add(self, **content: object) -> None:
        event = Event(wall_time=time.time(), **content)
        RecordWriter(self._unwritten).write(event.SerializeToString())

    def add(self, step: int, metrics: Mapping[str, float]) -> None:
        """Note the `metrics` of this `step`, for `flush` to write."""
        for name, value in metrics.items():
            self._add(step=step, summary=Summary(value=[{"tag": name, "simple_value": value}]))

    def flush(self) -> None:
        """Append to the file all that has been noted since the last call."""
        self._path.parent.mkdir(exist_ok=True)
        with naming_file(self._path), self._path.open("ab") as file:
            file.write(self._unwritten.getvalue())
        self._unwritten = io.BytesIO()
