import sys
import types

import numpy as np
import pytest
import slicer
import slicer.util
from PIL import Image

from livervessels.ct.result import STAGES
from livervessels.methods.model import WEIGHTS
from livervessels.scene.outputs import add_volume_node
from livervessels.scene.result import report_of
from support import user
from support.places import DATA, needs_data
from support.strict_qt import unwrap
from support.views import SIZE


def segmentations():
    return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


@pytest.fixture(params=["synthetic", pytest.param("real", marks=needs_data)])
def ct(request, scene):
    if request.param == "synthetic":
        volume = request.getfixturevalue("volume")
    else:
        path = DATA / "ct/unlabelled/hcc009/ct.nii.gz"
        volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "CT")
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(400, 80)
    return volume


def test_a_click_shows_the_vein_and_its_curves_in_the_views(panel, views, ct, tmp_path):
    seen = set()
    user.click(panel.run.button)
    assert panel.run.progress.visible
    assert not panel.run.button.enabled
    assert panel.run.button.toolTip == "A run is in progress."
    user.wait_until(lambda: not panel.run.running, lambda: seen.add(panel.run.progress.format))
    assert len(seen & {f"{stage}..." for stage in STAGES}) >= 2
    assert "Portal vein: " in panel.summary.text
    assert panel.run.button.enabled
    assert not panel.run.progress.visible

    pictures = [view.picture() for view in views]
    unwrap(panel.widget).window().grab().save(str(tmp_path / "panel.png"))
    Image.fromarray(np.hstack(pictures)).save(tmp_path / "views.png")
    for picture in pictures:
        red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
        vein, curves = blue > red + 40, (red > blue + 40) & (green > blue + 25)
        assert vein.sum() > 400
        assert curves.sum() > 20
        middle = slice(SIZE // 2 - 15, SIZE // 2 + 15)
        assert (vein | curves)[middle, middle].mean() > 0.3


def test_the_disabled_button_says_why(panel, scene):
    assert not panel.run.button.enabled
    assert panel.run.status.text == panel.run.button.toolTip == "Load a CT volume to begin."
    scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    assert not panel.run.button.enabled
    scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    assert panel.run.button.enabled
    assert not panel.run.status.visible


def test_cancel_ends_the_worker_and_the_next_run_works(panel, scene, volume):
    count = scene.GetNumberOfNodes()
    user.click(panel.run.button)
    worker = panel.run._run._job._worker
    user.wait_until(lambda: panel.run.progress.value > 0)
    user.click(panel.run.cancel_button)
    assert worker.process.poll() is not None
    assert not worker.home.exists()
    assert panel.run.status.text.startswith("Cancelled")
    assert scene.GetNumberOfNodes() == count
    user.segment(panel)
    assert len(segmentations()) == 1


@pytest.mark.parametrize("closing", [True, False])
def test_closing_the_scene_or_deleting_the_volume_mid_run_is_harmless(
    panel, scene, volume, closing
):
    user.click(panel.run.button)
    scene.Clear(False) if closing else scene.RemoveNode(volume)
    user.wait_until(lambda: not panel.run.running)
    assert not segmentations()
    assert not panel.run.button.enabled
    assert panel.run.status.text


def test_bad_input_gets_one_sentence(panel, scene, volume, phantom):
    slicer.util.updateVolumeFromArray(volume, phantom.ct.array + 1024)
    user.segment(panel)
    assert "not the Hounsfield units" in panel.run.status.text
    assert not segmentations()


def test_warnings_are_shown_until_their_result_is_deleted(panel, scene, volume, phantom):
    metal = phantom.ct.array.copy()
    metal[tuple(np.rint(phantom.ct.grid.to_index([0, -15, -5])).astype(int))] = 3000
    slicer.util.updateVolumeFromArray(volume, metal)
    user.segment(panel)
    assert panel.warnings.visible
    assert "Metal" in panel.warnings.text
    assert "Look at: metal (" in panel.summary.text
    scene.RemoveNode(segmentations()[0])
    assert not panel.warnings.visible


def test_settings_are_folded_used_and_saved_with_the_scene(panel, scene, volume, phantom, tmp_path):
    form, defaults = panel.settings, panel.settings.values()
    assert form.widget.collapsed
    panel.volume.setCurrentNode(add_volume_node(scene, phantom.ct, "Second"))
    form.numbers["mrf_alpha"].value = 2.5
    form.choices["device"].currentIndex = form.choices["device"].findData("cpu")
    chosen = defaults | {"mrf_alpha": 2.5, "device": "cpu"}
    user.segment(panel)
    assert (chosen | {"model": "shipped"}).items() <= report_of(segmentations()[0])[
        "settings"
    ].items()
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    assert form.values() == defaults
    assert not panel.summary.text
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert form.values() == chosen
    assert panel.volume.currentNode().GetName().startswith("Second")
    assert "Portal vein: " in panel.summary.text
    form.widget.collapsed = False
    user.click(form.reset_button)
    assert form.values() == defaults


def test_an_own_model_is_used_or_explained(panel, volume, tmp_path):
    (tmp_path / "cut.npz").write_bytes((WEIGHTS / "ct_unet.npz").read_bytes()[:5000])
    for model, cause in (
        (tmp_path / "cut.npz", "damaged"),
        (WEIGHTS / "us_unet.npz", "not for CT"),
    ):
        panel.settings.model.currentPath = str(model)
        user.segment(panel)
        assert cause in panel.run.status.text
    panel.settings.model.currentPath = str(WEIGHTS / "ct_unet.npz")
    user.segment(panel)
    assert report_of(panel.result.currentNode())["settings"]["model"] == "custom"


class TestFirstUse:
    @pytest.fixture
    def slicer_python(self, monkeypatch, panel, volume):
        """A Slicer that lacks both packages, and records what is asked and installed."""
        state = types.SimpleNamespace(missing=["torch", "maxflow"], agrees=True, asked=[], pip=[])

        class PyTorchUtilsLogic:
            def installTorch(self, askConfirmation=False, torchVersionRequirement=None):
                state.missing.remove("torch")

        def pip_install(requirements):
            state.pip += requirements
            state.missing.remove("maxflow")

        def confirm(text):
            state.asked.append(text)
            return state.agrees

        extension = types.SimpleNamespace(PyTorchUtilsLogic=PyTorchUtilsLogic)
        monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
        monkeypatch.setattr(
            "livervessels.widgets.desktop.missing_modules", lambda _: state.missing[:]
        )
        monkeypatch.setattr(slicer.util, "pip_install", pip_install)
        monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", confirm)
        return state

    def test_installs_after_consent_without_replacing_numpy(self, panel, slicer_python):
        user.segment(panel)
        (question,) = slicer_python.asked
        assert "torch and PyMaxflow" in question
        assert "GPL" in question
        assert f"numpy=={np.__version__}" in slicer_python.pip
        assert len(segmentations()) == 1

    def test_installs_nothing_without_consent(self, panel, slicer_python):
        slicer_python.agrees = False
        user.segment(panel)
        assert slicer_python.missing == ["torch", "maxflow"]
        assert panel.run.status.text.startswith("Nothing was installed")
        assert panel.run.button.enabled

    def test_names_a_missing_extension(self, panel, slicer_python):
        del sys.modules["PyTorchUtils"]
        user.segment(panel)
        assert "Install the PyTorch extension" in panel.run.status.text

    def test_gives_the_cause_of_a_failure(self, panel, slicer_python, monkeypatch):
        def offline(requirements):
            raise RuntimeError("no network")

        monkeypatch.setattr(slicer.util, "pip_install", offline)
        user.segment(panel)
        assert "no network" in panel.run.status.text
        assert not segmentations()


@pytest.mark.parametrize("interruption", ["cancel", "close", "delete"])
def test_an_interruption_while_nodes_are_added_leaves_no_half_result(
    panel, scene, volume, monkeypatch, interruption
):
    monkeypatch.setattr("livervessels.worker.scene_run.TURN_S", 0.002)
    user.click(panel.run.button)
    user.wait_until(lambda: scene.GetFirstNodeByClass("vtkMRMLMarkupsCurveNode"))
    assert panel.run.running
    {
        "cancel": panel.run.cancel,
        "close": lambda: scene.Clear(False),
        "delete": lambda: scene.RemoveNode(segmentations()[0]),
    }[interruption]()
    user.wait_until(lambda: not panel.run.running)
    assert not segmentations()
    assert not scene.GetFirstNodeByClass("vtkMRMLMarkupsCurveNode")
