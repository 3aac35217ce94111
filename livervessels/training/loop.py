"""The trainer, for every network. It needs only torch and numpy."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from livervessels.methods.model import Model
from livervessels.methods.networks import Network, build_network
from livervessels.training.cache import Case
from livervessels.training.patches import CORE, UNKNOWN, Batch, PatchSampler
from livervessels.training.recipes import Recipe
from livervessels.values.atomic import replacing
from livervessels.values.errors import InputError

CHECKPOINT_STEPS = 250
WARM_UP_STEPS = 100
VALIDATION_BATCHES = 12


@dataclass(frozen=True)
class Run:
    """One training run, whose checkpoint, history and model live in `folder`."""

    recipe: Recipe
    folder: Path
    held_out: frozenset[str] = frozenset()
    seed: int = 0
    start: Model | None = None  # Weights to go on from, instead of random ones.


def train(
    run: Run,
    cases: list[Case],
    device: torch.device,
    on_step: Callable[[int, list[dict[str, float]]], None] = lambda step, history: None,
) -> Model:
    """Train from the run's checkpoint, if it has one. `on_step` gets the steps done so far.

    Held-out patients only draw the validation curve: the last weights are always the ones kept.
    """
    recipe = run.recipe
    seen = [case for case in cases if case.patient not in run.held_out]
    unseen = [case for case in cases if case.patient in run.held_out]
    if not seen:
        raise InputError("Every patient is held out, so none is left to train on.")
    torch.manual_seed(run.seed)
    network = build_network(recipe.spec).to(device)
    optimiser = _optimiser(recipe, network)
    record: dict[str, Any] = {
        "recipe": asdict(recipe),
        "seed": run.seed,
        "patients": sorted({case.patient for case in seen}),
    }
    if run.start:
        if run.start.spec != recipe.spec:
            raise InputError("The model to start from is not the network that the preset trains.")
        if leaks := run.held_out.intersection(run.start.training["patients"]):
            raise InputError(f"The model to start from has seen {', '.join(sorted(leaks))}.")
        network.load_state_dict(run.start.network.state_dict())
        record["patients"] = sorted({*record["patients"], *run.start.training["patients"]})
        record["started_from"] = run.start.training
    model = Model(recipe.spec, network, record)
    history = _resume(run.folder, model, optimiser)
    start = int(history[-1]["step"]) if history else 0
    patches, losses = PatchSampler(seen, recipe, run.seed), []
    for step in range(start, recipe.steps):
        torch.manual_seed(run.seed * recipe.steps + step)  # For dropout.
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(recipe, step)
        _set_mode(network, frozen_norm=step >= recipe.freeze_norm_after * recipe.steps)
        loss = _loss(*_predict(network, patches[step], device), recipe)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
            history.append({"step": step + 1, "loss": sum(losses) / len(losses)})
            if unseen:
                history[-1]["held_out_dice"] = _validate(network, unseen, recipe, device)
            losses.clear()
            _checkpoint(run.folder, model, optimiser, history)
        on_step(step + 1, history)
    if start == recipe.steps:  # An earlier run may have been stopped while it saved.
        _checkpoint(run.folder, model, optimiser, history)
    return Model.load(run.folder / "model.npz")


def _set_mode(network: Network, frozen_norm: bool) -> None:
    for module in network.train().modules():
        if frozen_norm and isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.eval()


def _optimiser(recipe: Recipe, network: Network) -> torch.optim.Optimizer:
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(network.parameters(), recipe.learning_rate, momentum=0.9)
    return torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=0.03)


def _learning_rate(recipe: Recipe, step: int) -> float:
    if recipe.optimiser == "sgd":
        return recipe.learning_rate
    decay = (1 + math.cos(math.pi * step / recipe.steps)) / 2
    return recipe.learning_rate * min((step + 1) / WARM_UP_STEPS, decay)


def _predict(network: Network, batch: Batch, device: torch.device) -> tuple[Tensor, Tensor]:
    logits, targets = network.supervised(batch.images.to(device), batch.targets.to(device))
    return logits.contiguous().flatten(2), targets.flatten(2)


def _dice(probabilities: Tensor, targets: Tensor) -> Tensor:
    """Soft Dice for each structure over a whole batch. Squares make a soft target its own best."""
    overlap = (probabilities * targets).sum((0, 2))
    return (2 * overlap + 10) / ((probabilities.square() + targets.square()).sum((0, 2)) + 10)


def _loss(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    # Dice hardly notices a gap in a thin branch; recall along the centerline does.
    core = logits[:, 0][targets[:, 0] == CORE]
    missed = (-core).sigmoid().sum() / (len(core) + 10)
    known, targets = (targets != UNKNOWN).float(), targets.clamp(0, 1)
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, known, reduction="none")
    losses = entropy.mean((0, 2))
    if recipe.dice_loss:
        losses = 2 * losses + 1 - _dice(logits.sigmoid() * known, targets)
    # The first structure is the goal; the others teach the anatomy around it.
    return losses[0] + losses[1:].sum() / max(len(losses) - 1, 1) * 0.6 + recipe.core_loss * missed


@torch.no_grad()
def _validate(network: Network, cases: list[Case], recipe: Recipe, device: torch.device) -> float:
    """The first structure's Dice on the same plain patches every time."""
    patches = PatchSampler(cases, replace(recipe, augment=False, decoys=0), seed=0)
    pairs = [_predict(network.eval(), patches[n], device) for n in range(VALIDATION_BATCHES)]
    logits, targets = (torch.cat(part)[:, :1] for part in zip(*pairs, strict=True))
    return float(_dice(((logits > 0) & (targets >= 0)).float(), (targets > 0.5).float()))


def _checkpoint(
    folder: Path, model: Model, optimiser: torch.optim.Optimizer, history: list[dict[str, float]]
) -> None:
    model.training["steps_done"] = history[-1]["step"]
    state = {
        "run": _identity(model),
        "network": model.network.state_dict(),
        "optimiser": optimiser.state_dict(),
        "history": history,
    }
    with replacing(folder / "checkpoint.pt") as draft:
        torch.save(state, draft)
    model.save(folder / "model.npz")
    (folder / "history.json").write_text(json.dumps(history, indent=1))


def _resume(folder: Path, model: Model, optimiser: torch.optim.Optimizer) -> list[dict[str, Any]]:
    if not (folder / "checkpoint.pt").exists():
        if (folder / "model.npz").exists():
            raise InputError(f"{folder} already holds a model, and no checkpoint to resume from.")
        return []
    state = torch.load(folder / "checkpoint.pt", "cpu", weights_only=True)
    if state["run"] != _identity(model):
        raise InputError(f"{folder} holds a run with another recipe, seed or set of patients.")
    model.network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return list(state["history"])


def _identity(model: Model) -> str:
    return json.dumps({key: value for key, value in model.training.items() if key != "steps_done"})
