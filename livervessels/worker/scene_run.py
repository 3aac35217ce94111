"""A job in the worker whose result goes into Slicer's scene. It needs no Qt and opens no dialog."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from livervessels.values.errors import InputError
from livervessels.worker.client import Job

T = TypeVar("T")


class SceneRun(Generic[T]):
    """A run in progress. The scene changes only in the `poll` that returns the result."""

    def __init__(self, job: Job, is_unchanged: Callable[[], bool], add: Callable[[Any], T]) -> None:
        self._job, self._is_unchanged, self._add = job, is_unchanged, add

    @property
    def progress(self) -> tuple[str, float]:
        """The stage's name, and the share of the stages that are done."""
        return self._job.stage, self._job.share

    def poll(self) -> T | None:
        """The result once it is ready, else None. Raises `InputError` or `WorkerError`."""
        if not self._is_unchanged():
            self.cancel()
            raise InputError("The input was changed or removed during the run.")
        result = self._job.poll()
        return None if result is None else self._add(result)

    def wait(self) -> T:
        return self._add(self._job.wait())

    def cancel(self) -> None:
        self._job.cancel()
