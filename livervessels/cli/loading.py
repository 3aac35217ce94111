"""Reading a scan while torch loads."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
_HEAD_START_S = 0.1  # Enough to refuse a mistyped path without loading torch at all.


def read_beside_import(read: Callable[[], T], module: str) -> T:
    """Inflating and decoding release the interpreter's lock, so a long scan costs little more."""
    with ThreadPoolExecutor(1) as beside:
        reading = beside.submit(read)
        if wait([reading], _HEAD_START_S).not_done:
            importlib.import_module(module)
        return reading.result()
