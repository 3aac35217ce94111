"""Every call that only desktop Slicer can answer, apart from the module's base classes."""

import importlib
import importlib.metadata
from collections.abc import Sequence

import ctk
import qt
import slicer
import slicer.util

from livervessels.values.errors import WorkerError
from livervessels.worker.requirements import REQUIREMENTS, SEGMENTING, missing_modules

_SLICERS_OWN = ("numpy", "pillow", "pydicom", "scipy")


def node_selector(node_types: list[str], none_text: str | None = None) -> "qt.QWidget":
    """A selector of exactly these types. With `none_text` it is optional."""
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = node_types
    selector.showChildNodeTypes = False
    selector.addEnabled = selector.removeEnabled = False
    selector.noneEnabled = none_text is not None
    if none_text:
        selector.noneDisplay = none_text
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def file_chooser(name_filter: str) -> "qt.QWidget":
    chooser = ctk.ctkPathLineEdit()
    chooser.filters = ctk.ctkPathLineEdit.Files
    chooser.nameFilters = [name_filter]
    return chooser


def folder_chooser() -> "qt.QWidget":
    chooser = ctk.ctkPathLineEdit()
    chooser.filters = ctk.ctkPathLineEdit.Dirs
    return chooser


def open_segment_editor() -> None:
    slicer.util.selectModule("SegmentEditor")


def show_chart(chart: "slicer.vtkMRMLPlotChartNode") -> None:
    slicer.modules.plots.logic().ShowChartInLayout(chart)


def section(title: str, collapsed: bool = False) -> "qt.QWidget":
    box = ctk.ctkCollapsibleButton()
    box.text = title
    box.collapsed = collapsed
    return box


def install_missing_packages(requester: str, needed: Sequence[str] = SEGMENTING) -> None:
    """Install what the worker lacks, if the user agrees. Raises `WorkerError` otherwise."""
    missing = missing_modules(needed)
    if not missing:
        return
    utils = _pytorch_extension() if "torch" in missing else None
    names = " and ".join(REQUIREMENTS[module].partition(">")[0] for module in missing)
    terms = " PyMaxflow is under the GPL licence." * ("maxflow" in missing)
    question = (
        f"{requester} needs {names}. Download and install into Slicer's Python now? "
        f"It can take several minutes, once.{terms}"
    )
    if not slicer.util.confirmOkCancelDisplay(question):
        raise WorkerError(f"Nothing was installed, and {requester} cannot run without {names}.")
    try:
        if utils:
            utils.installTorch(askConfirmation=False, torchVersionRequirement=">=2.2")
        if others := [REQUIREMENTS[module] for module in missing if module != "torch"]:
            _pip_install(others)
    except Exception as error:  # Installers raise many kinds.
        raise WorkerError(f"Installing {names} failed: {error}") from error
    if missing_modules(needed):
        raise WorkerError(f"Installing {names} did not work: restart Slicer and try again.")


def _pytorch_extension() -> "slicer.ScriptedLoadableModule.ScriptedLoadableModuleLogic":
    """It picks the build of torch that suits the GPU."""
    try:
        return importlib.import_module("PyTorchUtils").PyTorchUtilsLogic()
    except ImportError as error:
        raise WorkerError(
            "Install the PyTorch extension from the Extensions Manager, then restart Slicer."
        ) from error


def _pip_install(requirements: list[str]) -> None:
    """Pinning Slicer's own packages keeps pip from replacing them."""
    pins = [f"{name}=={importlib.metadata.version(name)}" for name in _SLICERS_OWN]
    slicer.util.pip_install([*requirements, *pins])
