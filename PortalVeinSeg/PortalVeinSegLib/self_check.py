"""What "Reload and Test" runs: the real worker and weights, on a synthetic abdomen."""

import numpy as np
import slicer
import slicer.util

from livervessels.ct.anatomy import MAIN
from livervessels.methods.metrics import dice
from livervessels.scene.outputs import add_volume_node
from livervessels.simulation.abdomen import simulate_abdomen
from livervessels.values.frames import flip_points
from livervessels.widgets.desktop import install_missing_packages
from PortalVeinSegLib.logic import PortalLogic


def check_on_phantom(logic: PortalLogic) -> None:
    """Adds the phantom and its result to the scene, and leaves the user's nodes alone."""
    install_missing_packages("PortalVeinSeg")
    phantom = simulate_abdomen()
    volume = add_volume_node(slicer.mrmlScene, phantom.ct, "Synthetic abdomen")
    result = logic.segment(volume)
    found = slicer.util.arrayFromSegmentBinaryLabelmap(result.segmentation, "portal_tree", volume)
    overlap = dice(found, phantom.portal.array)
    assert overlap > 0.7, f"The tree overlaps the phantom's with a Dice of only {overlap:.2f}."
    trunk = [curve for curve in result.centerlines if curve.GetName().startswith(MAIN)]
    assert trunk, "No curve is named as the main portal vein."
    points = np.concatenate([slicer.util.arrayFromMarkupsControlPoints(curve) for curve in trunk])
    assert phantom.portal.at(flip_points(points)).all(), "The trunk's curve leaves the vein."
