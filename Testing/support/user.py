"""What a user does with a panel."""

import time

from PySide6 import QtCore, QtTest

from support.strict_qt import application, unwrap


def click(button):
    application.processEvents()  # Lays out what was just unfolded.
    assert button.visible
    assert button.enabled
    QtTest.QTest.mouseClick(unwrap(button), QtCore.Qt.MouseButton.LeftButton)


def wait_until(condition, each_turn=lambda: None):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        each_turn()
        application.processEvents()
        time.sleep(0.005)


def finish(run):
    click(run.button)
    wait_until(lambda: not run.running)


def segment(panel):
    finish(panel.run)
