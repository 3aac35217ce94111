"""The report of a run: its findings, and how they were made."""

import platform
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from livervessels.methods.inference import Predictor
from livervessels.methods.model import Model
from livervessels.values.report import new_report
from livervessels.values.settings import Settings
from livervessels.values.tree import Branch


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
    versions = {
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
    }
    return new_report(findings, warnings + predictor.notes, branches, **versions) | {
        "settings": asdict(settings) | used,
        "device": predictor.device.type,
        "weights_sha256": {role: model.sha256 for role, model in models.items()},
    }
