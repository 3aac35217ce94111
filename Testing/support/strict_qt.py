"""Real Qt (PySide6) behind the rules of PythonQt, Slicer's binding. Installed as `qt`.

Properties are attributes and cannot be called; unknown attributes, keyword arguments, signal
indexing and partial slots are refused; a slot gets as many of a signal's arguments as it can take.
"""

import functools
import inspect

from PySide6 import QtCore, QtGui, QtWidgets

application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
_NOT_MADE = (
    "Qt",
    "QAbstractItemView",
    "QApplication",
    "QHeaderView",
)  # Only their statics are used.


def unwrap(value):
    return value._real if isinstance(value, Object) else value


def wrap(value):
    return Object(value) if isinstance(value, QtCore.QObject) else value


def strict(function):
    def call(*arguments):
        return wrap(function(*map(unwrap, arguments)))

    return call


def _connect(real, method, slot):
    if isinstance(slot, functools.partial):
        raise TypeError("PythonQt cannot count the arguments of a partial")
    parameters = inspect.signature(slot).parameters.values()
    count = None if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(parameters)
    signal = getattr(real, bytes(method.name().data()).decode())
    if method.parameterCount():
        signal.connect(lambda value: slot(*[value][:count]))
    else:
        signal.connect(lambda: slot())
    return True


class Signal:
    def __init__(self, real, name):
        meta = real.metaObject()
        methods = (meta.method(n) for n in range(meta.methodCount()))
        self._real, self._method = real, next(m for m in methods if m.name() == name.encode())

    def connect(self, slot):
        return _connect(self._real, self._method, slot)


class Object:
    def __init__(self, real):
        object.__setattr__(self, "_real", real)

    def __getattr__(self, name):
        if self._real.metaObject().indexOfProperty(name) >= 0:
            return self._real.property(name)
        member = getattr(self._real, name)
        if isinstance(member, QtCore.SignalInstance):
            return Signal(self._real, name)
        return strict(member) if callable(member) else member

    def __setattr__(self, name, value):
        if self._real.metaObject().indexOfProperty(name) < 0:
            raise AttributeError(f"{type(self._real).__name__} has no property {name}")
        if not self._real.setProperty(name, value):
            raise ValueError(f"{name} cannot be set to {value!r}")

    def connect(self, signature, slot):
        meta = self._real.metaObject()
        index = meta.indexOfSignal(signature)
        if index < 0:  # PythonQt only prints a line, and the slot is never called.
            raise ValueError(f"{type(self._real).__name__} has no signal {signature}")
        return _connect(self._real, meta.method(index), slot)


def __getattr__(name):
    if name[0] == "Q":
        for module in (QtWidgets, QtGui, QtCore):
            if value := getattr(module, name, None):
                return value if name in _NOT_MADE else strict(value)
    raise AttributeError(name)
