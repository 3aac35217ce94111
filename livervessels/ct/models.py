"""Choosing the CT models."""

from livervessels.ct.settings import PortalSettings
from livervessels.methods.model import Model, chosen_model, shipped_model


def load_models(settings: PortalSettings) -> tuple[Model, Model]:
    """The locator and the enhancer. A user's model takes the place of the one with its role."""
    models = {
        "ct-locator": shipped_model("ct_locator"),
        "ct-enhancer": shipped_model(f"ct_{settings.method}"),
    }
    if settings.model:
        chosen = chosen_model(settings.model, models, "CT")
        models[chosen.spec.role] = chosen
    return models["ct-locator"], models["ct-enhancer"]
