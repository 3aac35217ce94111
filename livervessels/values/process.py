"""Settings for a process that is ours alone: the command's or the worker's, never Slicer's."""

import ctypes
import gc
import os
import platform
import threading

IDLE_S = 120
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.


def tune_process() -> None:
    """Call before numpy and torch are imported."""
    # Large pages spare Linux a fault for every 4 kB of a tensor. Other systems ignore this.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # After each product, numpy's threads would spin for 0.1 s on the cores that torch needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Importing torch makes so many objects that a quarter of the time goes on looking for cycles.
    gc.set_threshold(200_000)


class WarmMemory:
    """Keeps freed memory for the next job, as fresh pages cost a network a third of its time.

    After `IDLE_S` with no job it is given back. Only glibc can be told to do this.
    """

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._timer: threading.Timer | None = None
        if self._libc:
            self._libc.mallopt(_MMAP_MAX, 0)
            self._libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
            self._libc.mallopt(_ARENA_MAX, 1)  # Or each thread would keep its own.

    def job_ended(self) -> None:
        gc.collect(1)
        if self._timer:
            self._timer.cancel()
        if self._libc:
            self._timer = threading.Timer(IDLE_S, self._libc.malloc_trim, [0])
            self._timer.daemon = True
            self._timer.start()
