"""Small parts of panels."""

from collections.abc import Callable

import qt

from livervessels.values.errors import InputError, WorkerError, unusable

WARNING_STYLE = "background: #ffe9b0; color: black; padding: 6px"


def plain_label(style: str = "") -> "qt.QLabel":
    """A wrapping label that never reads its text as markup. It is hidden until `say` fills it."""
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.wordWrap, label.styleSheet = True, style
    label.hide()
    return label


def say(label: "qt.QLabel", text: str) -> None:
    label.text, label.visible = text, bool(text)


def button(text: str, tip: str, action: Callable[[], object]) -> "qt.QPushButton":
    made = qt.QPushButton(text)
    made.toolTip = tip
    made.connect("clicked()", lambda: action())
    return made


def row(*parts: "qt.QWidget") -> "qt.QWidget":
    widget = qt.QWidget()
    layout = qt.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return widget


def attempt(action: Callable[[], str | None], status: "qt.QLabel") -> None:
    """Run `action`, and show the sentence that it returns or why it could not be done."""
    try:
        say(status, action() or "")
    except (InputError, WorkerError) as error:
        say(status, str(error))
    except OSError as error:
        say(status, unusable(error))
