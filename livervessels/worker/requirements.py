"""The packages that the worker needs and Slicer does not bring."""

import importlib
import importlib.util

from livervessels.values.errors import WorkerError

REQUIREMENTS = {"torch": "torch>=2.2", "maxflow": "PyMaxflow>=1.3"}


def missing_modules() -> list[str]:
    """Looks for them without importing them."""
    importlib.invalidate_caches()
    return [module for module in REQUIREMENTS if importlib.util.find_spec(module) is None]


def require_packages(button: str) -> None:
    if missing := missing_modules():
        names = " and ".join(REQUIREMENTS[module] for module in missing)
        raise WorkerError(f"Click {button} once to install {names}.")
