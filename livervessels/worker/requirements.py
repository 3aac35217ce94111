"""The packages that the worker needs and Slicer does not bring."""

import importlib
import importlib.util
from collections.abc import Sequence

from livervessels.values.errors import WorkerError

REQUIREMENTS = {
    "torch": "torch>=2.2",
    "maxflow": "PyMaxflow>=1.3",
    "highdicom": "highdicom>=0.25",
    "skimage": "scikit-image>=0.22",
    "nibabel": "nibabel>=5.2",
    "isal": "isal>=1.6",
}
SEGMENTING, EXPORTING = ("torch", "maxflow"), ("highdicom", "skimage")
BATCHES = (*SEGMENTING, "nibabel", "isal")


def missing_modules(needed: Sequence[str]) -> list[str]:
    """Looks for them without importing them."""
    importlib.invalidate_caches()
    return [module for module in needed if importlib.util.find_spec(module) is None]


def require_packages(needed: Sequence[str], button: str = "") -> None:
    if missing := missing_modules(needed):
        names = [REQUIREMENTS[module] for module in missing]
        how = f"Click {button} once" if button else f"Call slicer.util.pip_install({names})"
        raise WorkerError(f"{how} to install {' and '.join(names)}.")
