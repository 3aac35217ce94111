"""Slicer's real scene and module logics, set up on the slicer-core wheel as the desktop does."""

import os
import sys
import types

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")

import slicer
import slicer.util
import vtk
from PySide6 import QtCore

from support import stand_ins, strict_qt

_LOGICS = {
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Data": "vtkSlicerDataModuleLogic",
    "Cameras": "vtkSlicerCamerasModuleLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Transforms": "vtkSlicerTransformLogic",
}


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_item(scene, _, node):
    """The desktop's hierarchy plugins do this, and the wheel has none."""
    if not (scene.IsClosing() or node.IsA("vtkMRMLSubjectHierarchyNode")):
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)


def start(temporary_folder):
    """Returns the application logic, which the caller must keep alive."""
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    files, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(str(temporary_folder))
    files.SetCacheManager(cache)
    scene.SetDataIOManager(files)
    scene.SetCacheManager(cache)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(temporary_folder))
    application.SetSliceLogics(vtk.vtkCollection())
    application.SetViewLogics(vtk.vtkCollection())
    colours = application.GetColorLogic()
    colours.SetMRMLScene(scene)
    colours.AddDefaultColorNodes()
    application.SetModuleLogic("Colors", colours)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    scene.AddNode(slicer.vtkMRMLCrosshairNode())
    slicer.modules = types.SimpleNamespace()
    for name, class_name in _LOGICS.items():
        logic = getattr(slicer, class_name)()
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda it=logic: it))
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_item)
    slicer.qMRMLNodeComboBox = stand_ins.qMRMLNodeComboBox
    sys.modules["qt"] = strict_qt
    sys.modules["ctk"] = sys.modules["slicer.ScriptedLoadableModule"] = stand_ins
    return application


def open_panel(module):
    """The module's widget, set up and shown as Slicer does it."""
    parent = strict_qt.QWidget()
    parent.setLayout(strict_qt.QVBoxLayout())
    widget = getattr(module, f"{module.__name__}Widget")(parent)
    widget.setup()
    parent.resize(400, 480)
    parent.show()
    return widget


def close_panel(widget):
    widget.cleanup()
    widget.parent.deleteLater()
    QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
