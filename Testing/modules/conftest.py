import importlib
import sys
import types

import pytest

from livervessels.worker.client import stop_idle_worker
from support import application as slicer_application
from support.places import MODULES, ROOT
from support.views import SliceView, ThreeDView


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    yield slicer_application.start(tmp_path_factory.mktemp("slicer"))
    stop_idle_worker()


@pytest.fixture(scope="session")
def views(application):
    """Like the desktop's, they outlive every scene."""
    both = SliceView(application), ThreeDView(application)
    yield both
    for view in both:
        view.close()


@pytest.fixture
def scene(views, monkeypatch):
    """An empty scene. A VTK error, or an exception in a slot or observer, fails the test."""
    import slicer
    import vtk

    messages, raised = vtk.vtkStringOutputWindow(), []
    vtk.vtkOutputWindow.SetInstance(messages)
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: raised.append(error))
    yield slicer.mrmlScene
    slicer.mrmlScene.Clear(False)
    assert not raised
    assert "ERROR" not in messages.GetOutput()


@pytest.fixture(scope="session")
def loaded_modules(application):
    loaded = {}
    for name in MODULES:
        sys.path.insert(0, str(ROOT / name))
        loaded[name] = importlib.import_module(name)
        getattr(loaded[name], name)(types.SimpleNamespace())
    return loaded


@pytest.fixture(scope="module")
def module_name():
    return "PortalVeinSeg"


@pytest.fixture
def module(scene, loaded_modules, module_name):
    return loaded_modules[module_name]


@pytest.fixture
def volume(scene, phantom):
    from livervessels.scene.outputs import add_volume_node

    return add_volume_node(scene, phantom.ct, "Müller 肝")


@pytest.fixture
def panel(module):
    from livervessels.worker import client

    widget = slicer_application.open_panel(module)
    yield widget.panel
    warm = [client._idle.pop() for _ in client._idle[:]]  # Spares the next test a cold start.
    slicer_application.close_panel(widget)
    client._idle.extend(warm)
