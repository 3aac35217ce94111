"""What every report holds. It has no path, name or header field, so it identifies no patient."""

import platform
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

import livervessels
from livervessels.methods.inference import Predictor
from livervessels.methods.model import Model
from livervessels.values.settings import Settings
from livervessels.values.tree import Branch, branch_rows

FORMAT = 1


def make_report(
    findings: dict[str, Any],
    warnings: list[str],
    branches: list[Branch],
    settings: Settings,
    models: dict[str, Model],
    predictor: Predictor,
) -> dict[str, Any]:
    """The last of `models` is the one that found the vessels."""
    used = {
        "method": list(models.values())[-1].spec.architecture,
        "model": "custom" if settings.model else "shipped",
    }
    return {
        "format": FORMAT,
        "warnings": warnings + predictor.notes,
        **findings,
        "branches": branch_rows(branches),
        "settings": asdict(settings) | used,
        "device": predictor.device.type,
        "weights_sha256": {role: model.sha256 for role, model in models.items()},
        "versions": {
            "livervessels": livervessels.__version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
    }
