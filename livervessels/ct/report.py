"""The report of a CT run. It holds no path, name or header field, so it identifies no patient."""

import platform
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

import livervessels
from livervessels.ct.anatomy import Anatomy
from livervessels.ct.quality import Quality
from livervessels.ct.settings import PortalSettings
from livervessels.methods.inference import Predictor
from livervessels.methods.model import Model
from livervessels.values.tree import Branch

FORMAT = 1


def portal_report(
    settings: PortalSettings,
    models: tuple[Model, Model],
    predictor: Predictor,
    anatomy: Anatomy,
    branches: list[Branch],
    quality: Quality,
) -> dict[str, Any]:
    locator, enhancer = models
    used = {
        "method": enhancer.spec.architecture,
        "model": "custom" if settings.model else "shipped",
    }
    return {
        "format": FORMAT,
        "warnings": quality.warnings + predictor.notes,
        "landmarks_lps_mm": anatomy.landmarks(),
        "branching": anatomy.branching,
        "measurements": dict(quality.measurements),
        "branches": [
            {
                "name": branch.name,
                "parent": branch.parent,
                "length_mm": round(branch.length_mm, 1),
                "mean_diameter_mm": round(branch.mean_diameter_mm, 1),
                "min_diameter_mm": round(2 * float(branch.radii_mm.min()), 1),
                "max_diameter_mm": round(2 * float(branch.radii_mm.max()), 1),
            }
            for branch in branches
        ],
        "settings": asdict(settings) | used,
        "device": predictor.device.type,
        "weights_sha256": {"locator": locator.sha256, "enhancer": enhancer.sha256},
        "versions": {
            "livervessels": livervessels.__version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
    }
