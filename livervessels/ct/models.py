"""Finding the CT models, and keeping them loaded."""

from functools import lru_cache
from pathlib import Path

from livervessels.ct.settings import PortalSettings
from livervessels.methods.model import Model
from livervessels.values.errors import InputError

WEIGHTS = Path(__file__).parents[1] / "weights"


def load_models(settings: PortalSettings) -> tuple[Model, Model]:
    """The locator and the enhancer. A user's model takes the place of the one with its role."""
    models = {
        "ct-locator": _shipped("locator"),
        "ct-enhancer": _shipped(settings.method),
    }
    if settings.model:
        chosen = Model.load(Path(settings.model))
        if chosen.spec.role not in models:
            raise InputError(f"The chosen model is not for CT: its role is {chosen.spec.role}.")
        models[chosen.spec.role] = chosen
    return models["ct-locator"], models["ct-enhancer"]


@lru_cache
def _shipped(name: str) -> Model:
    return Model.load(WEIGHTS / f"ct_{name}.npz")
