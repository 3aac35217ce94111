"""A job in the worker whose result goes into Slicer's scene. It needs no Qt and opens no dialog."""

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from livervessels.values.errors import InputError
from livervessels.values.progress import TURN_S, Steps, completed, outcome
from livervessels.worker.client import Job

T = TypeVar("T")


class SceneRun(Generic[T]):
    """A run in progress. Its last polls change the scene; a cancelled run leaves it as it was."""

    def __init__(
        self, job: Job, is_unchanged: Callable[[], bool], add: Callable[[Any], T | Steps[T]]
    ) -> None:
        self._job, self._is_unchanged, self._add = job, is_unchanged, add
        self._adding: Steps[T] | None = None

    @property
    def progress(self) -> tuple[str, float]:
        """The stage's name, and the share of the stages that are done."""
        return ("Showing the result", 1.0) if self._adding else (self._job.stage, self._job.share)

    def poll(self) -> T | None:
        """The result once it is ready, else None. Raises `InputError` or `WorkerError`."""
        self._check_input()
        until = time.monotonic() + TURN_S
        if self._adding is None and (result := self._job.poll()) is not None:
            self._adding = self._steps(result)
        try:
            while self._adding and time.monotonic() < until:
                next(self._adding)
        except StopIteration as end:
            self._adding = None
            return end.value
        return None

    def wait(self) -> T:
        self._check_input()
        return completed(self._adding or self._steps(self._job.wait()))

    def cancel(self) -> None:
        self._job.cancel()
        if self._adding:
            self._adding.close()
            self._adding = None

    def _check_input(self) -> None:
        if not self._is_unchanged():
            self.cancel()
            raise InputError("The input was changed or removed during the run.")

    def _steps(self, result: Any) -> Steps[T]:
        return (yield from outcome(self._add(result)))
