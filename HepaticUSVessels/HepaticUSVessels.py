"""The HepaticUSVessels module: the four classes that Slicer looks for."""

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

from HepaticUSVesselsLib.logic import UltrasoundLogic  # noqa: E402
from livervessels.widgets.live import follow_results  # noqa: E402


class HepaticUSVessels(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "HepaticUSVessels"
        parent.categories = ["Segmentation"]
        parent.contributors = ["The PortalVeinSeg developers"]
        parent.helpText = (
            "<p>Segments the portal and hepatic veins and the liver in B-mode ultrasound. Choose a "
            "3D volume or a tracked sequence and click <b>Segment vessels</b>. You get a "
            "segmentation and one editable curve a branch. It works offline.</p>"
            "<p>This is research software, not a medical device.</p>"
        )
        parent.acknowledgementText = (
            "The method follows Thomson and colleagues, 2019. The weights were trained on "
            "simulations of livers from the BTCV and TotalSegmentator data sets."
        )
        follow_results()  # Here and not in the panel, as a scene can be edited without it.


class HepaticUSVesselsLogic(UltrasoundLogic, ScriptedLoadableModuleLogic):
    """In the Python console:

    from HepaticUSVessels import HepaticUSVesselsLogic
    result = HepaticUSVesselsLogic().segment(getNode("Sweep"))
    result.segmentation, result.centerlines, result.report["warnings"]
    """


class HepaticUSVesselsWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from HepaticUSVesselsLib.panel import UltrasoundPanel

        super().setup()
        self.logic = HepaticUSVesselsLogic()
        self.panel = UltrasoundPanel(self.logic, self.logic.getParameterNode)
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def cleanup(self) -> None:
        self.panel.cleanup()


class HepaticUSVesselsTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_segments_a_simulated_volume()

    def test_segments_a_simulated_volume(self) -> None:
        from HepaticUSVesselsLib.self_check import check_on_phantom

        self.delayDisplay("Segmenting a simulated ultrasound volume")
        check_on_phantom(HepaticUSVesselsLogic())
        self.delayDisplay("Test passed")
