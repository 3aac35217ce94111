"""Where things are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = ("PortalVeinSeg", "HepaticUSVessels")
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real scans in ../shared/data are absent"
)
