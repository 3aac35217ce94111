"""Results follow their edits by themselves, whether or not a panel is open."""

import importlib

import qt
import slicer
import slicer.util

from livervessels.ct.result import TRACT
from livervessels.scene.correction import Correction, correction_of, forget_deleted, is_correctable
from livervessels.scene.radii import follow_loaded_curves
from livervessels.values.errors import InputError

TICK_MS = 80
_timers: list["qt.QTimer"] = []
# One a tick, once there is a result, so that neither its first edit nor the interface waits long.
_unloaded = [
    *(f"scipy.{part}" for part in ("special", "ndimage", "linalg", "sparse", "spatial")),
    "livervessels.editing.follow",
]


def follow_results() -> None:
    """Call once or more, when a module is loaded."""
    if not _timers:
        scene = slicer.mrmlScene
        scene.AddObserver(scene.EndImportEvent, lambda *_: follow_loaded_curves(scene))
        # Polling is cheap, and unlike observers it cannot miss an edit or act in the middle of one.
        _timers.append(qt.QTimer())
        _timers[0].connect("timeout()", _tick)
        _timers[0].start(TICK_MS)


def is_busy() -> bool:
    scene = slicer.mrmlScene
    return bool(scene.IsBatchProcessing()) or qt.QApplication.mouseButtons() != qt.Qt.NoButton


def _tick() -> None:
    if not is_busy():
        forget_deleted()
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            if is_correctable(node):
                if _unloaded:
                    importlib.import_module(_unloaded.pop(0))
                _follow(correction_of(node))


def _follow(correction: Correction) -> None:
    if (signature := correction.ledger.signature()) == correction.followed:
        return
    correction.followed, had_problem = signature, bool(correction.problem)
    try:
        correction.update()
        correction.followed, correction.problem = correction.ledger.signature(), ""
    except InputError as error:
        correction.problem = str(error)
    display = correction.segmentation.GetDisplayNode()
    has_tract = correction.segmentation.GetSegmentation().GetSegment(TRACT) is not None
    if display and has_tract and had_problem != bool(correction.problem):
        display.SetSegmentVisibility(TRACT, had_problem)  # It would not follow the vein.
