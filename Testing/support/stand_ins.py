"""What the slicer-core wheel lacks of the desktop. Each offers only calls of the real class."""

import unittest

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from support import strict_qt


def _stored(kind, name):
    def write(self, value):
        self._values[name] = value
        self._refresh()

    return QtCore.Property(kind, lambda self: self._values[name], write)


class NodeComboBox(QtWidgets.QWidget):
    """qMRMLNodeComboBox. Without a "none" entry it takes the first node, as the real one does."""

    currentNodeIDChanged = QtCore.Signal(str)
    nodeTypes = _stored("QStringList", "types")
    showChildNodeTypes = _stored(bool, "children")
    noneEnabled = _stored(bool, "none")
    noneDisplay = _stored(str, "none_text")
    addEnabled = _stored(bool, "add")
    removeEnabled = _stored(bool, "remove")
    currentNodeID = QtCore.Property(str, lambda self: self._current)

    def __init__(self):
        super().__init__()
        self._values = {"types": [], "children": True, "none": False, "none_text": "None"}
        self._scene, self._current = None, ""
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda index: self._refresh(self._box.itemData(index)))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)

    def setMRMLScene(self, scene):
        self._scene = scene

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def on_node(_scene, _event, node):
            if any(map(node.IsA, self._values["types"])):
                self._refresh()

        tags = [
            scene.AddObserver(scene.NodeAddedEvent, on_node, 10),
            scene.AddObserver(scene.NodeRemovedEvent, on_node, 10),
            scene.AddObserver(scene.EndBatchProcessEvent, lambda *_: self._refresh(), 10),
        ]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._refresh()

    def currentNode(self):
        return self._scene.GetNodeByID(self._current) if self._current else None

    def setCurrentNode(self, node):
        self._refresh(node.GetID() if node else "")

    def _refresh(self, wanted=None):
        if self._scene is None:
            return
        entries = {"": self._values["none_text"]} if self._values["none"] else {}
        for kind in self._values["types"]:
            for node in slicer.util.getNodesByClass(kind, self._scene):
                if self._values["children"] or node.GetClassName() == kind:
                    entries[node.GetID()] = node.GetName()
        before, wanted = self._current, self._current if wanted is None else wanted
        self._current = wanted if wanted in entries else next(iter(entries), "")
        self._box.clear()
        for identifier, name in entries.items():
            self._box.addItem(name, identifier)
        self._box.setCurrentIndex(self._box.findData(self._current))
        if self._current != before:
            self.currentNodeIDChanged.emit(self._current)


class CollapsibleButton(QtWidgets.QWidget):
    """ctkCollapsibleButton."""

    text = _stored(str, "text")
    collapsed = _stored(bool, "collapsed")

    def __init__(self):
        super().__init__()
        self._values = {"text": "", "collapsed": False}
        self._header = QtWidgets.QPushButton(self)
        self.setContentsMargins(0, 26, 0, 0)

    def _refresh(self):
        folded = self._values["collapsed"]
        self._header.setText(("+ " if folded else "- ") + self._values["text"])
        self.setMaximumHeight(26 if folded else 10_000)


class PathLineEdit(QtWidgets.QLineEdit):
    """ctkPathLineEdit."""

    currentPathChanged = QtCore.Signal(str)
    currentPath = QtCore.Property(str, QtWidgets.QLineEdit.text, QtWidgets.QLineEdit.setText)
    filters = _stored(int, "filters")
    nameFilters = _stored("QStringList", "names")

    def __init__(self):
        super().__init__()
        self._values = {}
        self.textChanged.connect(self.currentPathChanged)

    def _refresh(self):
        """Filters only matter to the file dialog."""


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """The real one adds the developer section."""


class ScriptedLoadableModuleLogic:
    def __init__(self):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


qMRMLNodeComboBox = strict_qt.strict(NodeComboBox)
ctkCollapsibleButton = strict_qt.strict(CollapsibleButton)
ctkPathLineEdit = strict_qt.strict(PathLineEdit)
ctkPathLineEdit.Dirs, ctkPathLineEdit.Files = 1, 2
