"""Running jobs in a child process that stays warm, so that Slicer never imports torch."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from pathlib import Path
from typing import Any

import livervessels
from livervessels.values.errors import InputError, WorkerError
from livervessels.values.progress import TURN_S, Steps, outcome
from livervessels.worker import exchange

_BOOTSTRAP = (
    "import pathlib, sys; sys.path[0] = sys.argv[1]; "
    "from livervessels.values.process import tune_process; tune_process(); "
    "from livervessels.worker.server import serve; serve(pathlib.Path(sys.argv[2]))"
)


class Worker:
    """A child process and its private folder. Both go when it is stopped or forgotten."""

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="livervessels-"))
        python = shutil.which("PythonSlicer") or sys.executable
        with (self.home / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [python, "-c", _BOOTSTRAP, Path(livervessels.__file__).parents[1], self.home],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.home)

    def submit(self, folder: Path) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):  # A dead worker is reported by the next poll.
            self.process.stdin.write(folder.name.encode() + b"\n")

    def last_words(self) -> str:
        lines = (self.home / "log").read_text("utf-8", "replace").strip().splitlines()
        return lines[-1] if lines else f"exit status {self.process.returncode}"


def _stop(process: subprocess.Popen[bytes], home: Path) -> None:
    if process.poll() is None:
        # PythonSlicer is a launcher, and killing it would leave the interpreter running.
        with contextlib.suppress(OSError, ValueError):
            os.kill(int((home / "pid").read_text()), signal.SIGTERM)
        process.kill()
    process.communicate()
    shutil.rmtree(home, ignore_errors=True)


_idle: list[Worker] = []


def stop_idle_worker() -> None:
    """Give back the warm worker's memory."""
    while _idle:
        _idle.pop().stop()


class Job:
    """One run, in a worker, of a function in `server.JOBS`. Only `wait` blocks.

    A large array is handed over during the first polls, and must not change until then. An argument
    may also be the steps that make it.
    """

    def __init__(self, name: str, *arguments: Any) -> None:
        self.stage, self.share = "Starting", 0.0
        if _idle and _idle[-1].process.poll() is not None:
            stop_idle_worker()
        self._worker: Worker | None = _idle.pop() if _idle else Worker()
        self._folder = Path(tempfile.mkdtemp(dir=self._worker.home))
        self._handover = self._hand_over(self._worker, name, arguments)
        self._go_on()

    def poll(self) -> Any:
        """The result once it is ready, else None. Raises `InputError` or `WorkerError`."""
        if not self._worker:
            raise WorkerError("The run has already ended.")
        if self._go_on():
            return None
        died = self._worker.process.poll() is not None
        event = exchange.last_event(self._folder)
        if "done" in event:
            result = exchange.read(self._folder, exchange.RESULT)
            self._release(self._worker)
            return result
        if "refused" in event:
            self._release(self._worker)
            raise InputError(event["refused"])
        if "failed" in event or died:
            cause = event.get("failed") or self._worker.last_words()
            self.cancel()
            raise WorkerError(
                f"The run stopped ({cause}): try again with more free memory, "
                "or reinstall the extension."
            )
        self.stage, self.share = event.get("stage", self.stage), event.get("share", self.share)
        return None

    def wait(self) -> Any:
        try:
            while (result := self.poll()) is None:
                time.sleep(0.01)
            return result
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Stop at once. Harmless when the run has ended."""
        self._handover.close()  # Windows cannot delete an open file.
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _hand_over(self, worker: Worker, name: str, arguments: tuple[Any, ...]) -> Steps[None]:
        values = []
        for argument in arguments:
            values.append((yield from outcome(argument)))
        yield from exchange.writing(self._folder, exchange.REQUEST, (name, values))
        (self._folder / "events").touch()
        worker.submit(self._folder)

    def _go_on(self) -> bool:
        """Hand over for one turn, and say whether any is left."""
        until = time.monotonic() + TURN_S
        try:
            return any(time.monotonic() > until for _ in self._handover)
        except OSError as error:
            self.cancel()
            raise WorkerError(f"The scan could not be handed over: {error}.") from error
        except BaseException:
            self.cancel()
            raise

    def _release(self, worker: Worker) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        stop_idle_worker()
        _idle.append(worker)
        self._worker = None
