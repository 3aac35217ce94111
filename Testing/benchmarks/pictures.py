"""Draw the docs' pictures, with the real panels and Slicer's own view code.

python Testing/benchmarks/pictures.py CT SWEEP

The docs credit HCC-TACE-Seg for the CT and ImFusion for the sweep: use no other.
"""

import importlib
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT, ROOT / "Testing", ROOT / "PortalVeinSeg", ROOT / "HepaticUSVessels"))

import numpy as np
from PIL import Image
from speed import apart
from speed_slicer import load

from support import application, user
from support.strict_qt import application as qt_application
from support.strict_qt import unwrap
from support.views import SliceView, ThreeDView


def draw(name, scan, file, folder):
    logic = application.start(folder)
    views = SliceView(logic), ThreeDView(logic)
    widget = application.open_panel(importlib.import_module(name))
    panel = widget.panel
    panel.volume.setCurrentNode(load(scan))
    user.segment(panel)
    correction = widget.logic.correct(panel.result.currentNode())
    display = correction.ledger.volume.GetDisplayNode()
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(*((-100, 280) if name == "PortalVeinSeg" else (0, 170)))
    rows = [np.hstack([view.picture() for view in views])]
    # Below: the widest long branch is walked, and a second one is deleted.
    sizes = [
        row["length_mm"] * row["mean_diameter_mm"] ** 2
        for row in correction.result.report["branches"]
    ]
    walked, deleted = (correction.result.centerlines[n] for n in np.argsort(sizes)[[-1, -2]])
    correction.delete(deleted, beyond=name == "PortalVeinSeg")
    panel.refresh()
    panel.review.branches.table.setCurrentCell(correction.ledger.curves.index(walked), 0)
    panel.review.branches.walk.value = 50
    rows.append(np.hstack([view.picture() for view in views]))
    window = unwrap(panel.widget).window()
    window.resize(420, 1060)
    for _ in range(5):  # Nested layouts settle one turn at a time.
        qt_application.processEvents()
    window.grab().save(str(folder / "panel.png"))
    side = Image.open(folder / "panel.png")
    picture = Image.new("RGB", (side.width + side.height, side.height))
    picture.paste(side)
    picture.paste(Image.fromarray(np.vstack(rows)).resize((side.height,) * 2), (side.width, 0))
    picture.save(ROOT / "docs/images" / file, optimize=True)
    application.close_panel(widget)
    for view in views:
        view.close()


def main(ct, sweep):
    with tempfile.TemporaryDirectory() as folder:
        apart(draw, "PortalVeinSeg", ct, "module.png", Path(folder))
        apart(draw, "HepaticUSVessels", sweep, "ultrasound.png", Path(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
