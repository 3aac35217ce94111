"""Announcing and timing the stages of a job."""

import time
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[None, None, T]  # Work that pauses often, so that an interface can stay live.
TURN_S = 0.05  # After this long, a poll takes no further step.


def completed(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def outcome(work: T | Steps[T]) -> Steps[T]:
    """The value itself, or the one that the steps end in."""
    return (yield from work) if isinstance(work, Generator) else work


class StageClock:
    """Starts in the first of `stages`. `on_stage` gets each name and the share of stages done."""

    def __init__(
        self, stages: Sequence[str], on_stage: Callable[[str, float], None] | None
    ) -> None:
        self._stages, self._on_stage = stages, on_stage
        self._starts: list[float] = []
        self.advance()

    def advance(self) -> None:
        done = len(self._starts)
        self._starts.append(time.perf_counter())
        if self._on_stage:
            self._on_stage(self._stages[done], done / len(self._stages))

    def finish(self) -> dict[str, float]:
        """The seconds that each stage took."""
        ends = [*self._starts[1:], time.perf_counter()]
        spans = zip(self._stages, self._starts, ends, strict=True)
        return {stage: round(end - start, 3) for stage, start, end in spans}
