"""The PortalVeinSeg module: the four classes that Slicer looks for."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# A built extension has the library beside this file; a clone has it one folder up.
_CLONE = Path(__file__).resolve().parents[1]
if (_CLONE / "livervessels").is_dir() and str(_CLONE) not in sys.path:
    sys.path.insert(0, str(_CLONE))

from livervessels.widgets.live import follow_results  # noqa: E402
from PortalVeinSegLib.logic import PortalLogic  # noqa: E402


class PortalVeinSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "PortalVeinSeg"
        parent.categories = ["Segmentation"]
        parent.contributors = ["The PortalVeinSeg developers"]
        parent.helpText = (
            "<p>Segments the portal vein in a contrast CT, for liver SBRT planning. Choose a CT "
            "and click <b>Segment PV</b>. You get the vein from the splenic confluence to the "
            "first forks of its left and right branches, the whole tree that was found, and one "
            "editable curve a branch. It works offline. Check every contour before you use it.</p>"
            "<p>This is research software, not a medical device.</p>"
        )
        parent.acknowledgementText = (
            "The method follows Ibragimov and colleagues, 2017. The weights were trained on the "
            "BTCV, LiTS and TotalSegmentator data sets."
        )
        follow_results()  # Here and not in the panel, as a scene can be edited without it.


class PortalVeinSegLogic(PortalLogic, ScriptedLoadableModuleLogic):
    """In the Python console:

    from PortalVeinSeg import PortalVeinSegLogic
    result = PortalVeinSegLogic().segment(getNode("CT"))
    result.segmentation, result.centerlines, result.report["warnings"]
    """


class PortalVeinSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from PortalVeinSegLib.panel import PortalPanel

        super().setup()
        self.logic = PortalVeinSegLogic()
        self.panel = PortalPanel(self.logic, self.logic.getParameterNode)
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def cleanup(self) -> None:
        self.panel.cleanup()


class PortalVeinSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_segments_a_synthetic_abdomen()

    def test_segments_a_synthetic_abdomen(self) -> None:
        from PortalVeinSegLib.self_check import check_on_phantom

        self.delayDisplay("Segmenting a synthetic abdomen")
        check_on_phantom(PortalVeinSegLogic())
        self.delayDisplay("Test passed")
