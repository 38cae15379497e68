"""The device and the threads that a run trains on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from ludotheque.support.errors import InputError


def check_device(name: str) -> torch.device:
    """The device of this `name`, or an error: never a silent fall back on the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"device: unknown device {name!r}; use cpu, cuda, mps or auto") from None
    if device.type != "cpu":
        backend = getattr(torch, device.type, None)
        count = backend.device_count() if hasattr(backend, "device_count") else 0  # type: ignore[union-attr]
        if (device.index or 0) >= count:
            raise InputError(
                f"device: torch {torch.__version__} finds no {name!r} device here; use device=cpu"
            )
    return device


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Within the block, torch has `count` threads."""
    before = torch.get_num_threads()
    try:
        # NumPy plays the snapshots. Its idle threads would spin on the cores that torch needs.
        with threadpool_limits(1, user_api="blas"):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)
