"""What "Reload and Test" runs: the real worker and weights, on a simulated ultrasound volume."""

import slicer
import slicer.util

from HepaticUSVesselsLib.logic import UltrasoundLogic
from livervessels.methods.metrics import dice
from livervessels.scene.outputs import add_volume_node
from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.widgets.desktop import install_missing_packages
from livervessels.worker.client import Job


def check_on_phantom(logic: UltrasoundLogic) -> None:
    """Adds the phantom and its result to the scene, and leaves the user's nodes alone."""
    install_missing_packages("HepaticUSVessels")
    image, truth = Job("ultrasound phantom").wait()
    volume = add_volume_node(slicer.mrmlScene, image, "Simulated ultrasound")
    result = logic.segment(volume)
    for segment, kind in (("portal_veins", PORTAL), ("hepatic_veins", HEPATIC)):
        found = slicer.util.arrayFromSegmentBinaryLabelmap(result.segmentation, segment, volume)
        overlap = dice(found, truth.array == kind)
        assert overlap > 0.6, f"{segment} overlaps the phantom's with a Dice of {overlap:.2f}."
    assert len(result.centerlines) > 5, "Hardly any centerline was traced."
