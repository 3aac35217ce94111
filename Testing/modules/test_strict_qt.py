"""The adapter must refuse what PythonQt refuses, or the panel's tests would prove little."""

import functools

import pytest

from support import application  # noqa: F401  (It selects the off-screen platform.)
from support import strict_qt as qt


@pytest.mark.parametrize(
    "idiom",
    [
        lambda: qt.QLabel("a").text(),
        lambda: qt.QComboBox().count(),
        lambda: qt.QPushButton(text="a"),
        lambda: setattr(qt.QLabel(), "txet", "a"),
        lambda: qt.QComboBox().activated[int],
        lambda: qt.QPushButton().connect("clickd()", print),
        lambda: qt.QPushButton().clicked.connect(functools.partial(print, 1)),
    ],
)
def test_refuses_idioms_that_fail_in_slicer(idiom):
    with pytest.raises((TypeError, AttributeError, ValueError)):
        idiom()


def test_clicked_overwrites_a_default_argument_unless_connected_by_signature():
    button, got = qt.QPushButton(), []
    button.clicked.connect(lambda value="kept": got.append(value))
    button.connect("clicked()", lambda value="kept": got.append(value))
    button.click()
    assert got == [False, "kept"]
