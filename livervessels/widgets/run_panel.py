"""The button that starts a run, with its progress bar, Cancel and status line."""

from collections.abc import Callable
from typing import Any

import qt

from livervessels.values.errors import InputError, WorkerError
from livervessels.widgets.parts import plain_label, say
from livervessels.worker.scene_run import SceneRun

POLL_MS = 15


class RunPanel:
    """Polls a run from a timer, so the interface stays live. `finished` may give a message."""

    def __init__(
        self, title: str, start: Callable[[], SceneRun], finished: Callable[[Any], str | None]
    ) -> None:
        self._start, self._finished = start, finished
        self._run: SceneRun | None = None
        self._obstacle = ""
        self.widget = qt.QWidget()
        self.button = qt.QPushButton(title)
        self.cancel_button = qt.QPushButton("Cancel")
        self.progress = qt.QProgressBar()
        self.status = plain_label()
        self._timer = qt.QTimer(self.widget)
        self._timer.interval = POLL_MS
        layout = qt.QGridLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.button, 0, 0, 1, 2)
        layout.addWidget(self.progress, 1, 0)
        layout.addWidget(self.cancel_button, 1, 1)
        layout.addWidget(self.status, 2, 0, 1, 2)
        self.button.connect("clicked()", self._on_start)
        self.cancel_button.connect("clicked()", self.cancel)
        self._timer.connect("timeout()", self._on_tick)
        self._show("")

    @property
    def running(self) -> bool:
        return self._run is not None

    def set_obstacle(self, reason: str) -> None:
        """Disable the button and say why, or enable it if `reason` is empty."""
        if reason != self._obstacle:
            self._obstacle = reason
            self._show("")

    def cancel(self) -> None:
        if self._run:
            self._end("Cancelled. The scene is unchanged.")

    def _on_start(self) -> None:
        self.button.enabled = False  # An installer's dialog lets more clicks through.
        self._attempt(self._begin)

    def _on_tick(self) -> None:
        self._attempt(self._advance)

    def _begin(self) -> None:
        self._run = self._start()
        self._timer.start()
        self._show("")
        self._advance()

    def _advance(self) -> None:
        assert self._run
        result = self._run.poll()
        if result:
            self._end("")
            self._show(self._finished(result) or "")
        else:
            stage, share = self._run.progress
            self.progress.setFormat(f"{stage}...")
            self.progress.setValue(round(100 * share))

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (InputError, WorkerError) as error:
            self._end(str(error))
        except Exception as error:
            self._end(f"An unexpected error stopped the run: {error}")
            raise

    def _end(self, message: str) -> None:
        self._timer.stop()
        if self._run:
            self._run.cancel()
        self._run = None
        self._show(message)

    def _show(self, message: str) -> None:
        why_not = "A run is in progress." if self._run else self._obstacle
        self.button.enabled = not why_not
        self.button.toolTip = why_not
        self.progress.visible = self.cancel_button.visible = self.running
        say(self.status, message or ("" if self._run else self._obstacle))
