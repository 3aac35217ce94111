"""The trainer, for every network. It needs only torch and numpy."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from livervessels.methods.model import Model
from livervessels.methods.networks import Network, build_network
from livervessels.training import team
from livervessels.training.batches import Cases, batches
from livervessels.training.losses import soft_dice, total_loss
from livervessels.training.optimisers import make_optimiser
from livervessels.training.patches import Batch
from livervessels.training.recipes import Recipe
from livervessels.values.atomic import replacing
from livervessels.values.errors import InputError

CHECKPOINT_STEPS = 250
VALIDATION_BATCHES = 12


@dataclass(frozen=True)
class Run:
    """One training run, whose checkpoint, history and model live in `folder`."""

    recipe: Recipe
    folder: Path
    held_out: frozenset[str] = frozenset()
    seed: int = 0
    start: Model | None = None  # Weights to go on from, instead of random ones.
    minutes: float = math.inf  # The schedule ends by then, even with steps left.


def train(
    run: Run,
    cases: Cases,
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
    optimiser = make_optimiser(recipe, network)
    record: dict[str, Any] = {
        "recipe": asdict(recipe),
        "seed": run.seed,
        "patients": sorted({case.patient for case in seen}),
    }
    if run.start:
        if replace(run.start.spec, spacing_mm=recipe.spec.spacing_mm) != recipe.spec:
            raise InputError("The model to start from is not the network that the preset trains.")
        if leaks := run.held_out.intersection(run.start.training["patients"]):
            raise InputError(f"The model to start from has seen {', '.join(sorted(leaks))}.")
        network.load_state_dict(run.start.network.state_dict())
        record["patients"] = sorted({*record["patients"], *run.start.training["patients"]})
        record["started_from"] = run.start.training
    model = Model(recipe.spec, network, record)
    history = _resume(run.folder, model, optimiser)
    last = history[-1] if history else {}
    start, share = int(last.get("step", 0)), last.get("share", last.get("step", 0) / recipe.steps)
    if share >= 1:  # An earlier run may have been stopped while it saved.
        _checkpoint(run.folder, model, optimiser, history)
        return _saved(run.folder, device)
    torch.backends.cudnn.benchmark = True
    plain = replace(recipe, augment=False, decoys=0)
    checks = list(batches(unseen, plain, 0, range(VALIDATION_BATCHES), device)) if unseen else []
    learner, seed = team.sharing_gradients(_Learner(network)), run.seed + 1000 * team.rank()
    began, losses = time.monotonic() - last.get("seconds", 0), []
    for step, batch in enumerate(
        batches(seen, recipe, seed, range(start, recipe.steps), device), start + 1
    ):
        torch.manual_seed(seed * recipe.steps + step - 1)  # For dropout.
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(recipe, step, share)
        _set_mode(network, frozen_norm=share >= recipe.freeze_norm_after)
        loss = total_loss(*_predict(learner, batch, device), network, recipe)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        losses.append(loss.detach())
        seconds = team.leaders(time.monotonic() - began, device)
        share = max(step / recipe.steps, seconds / 60 / run.minutes)
        if share >= 1 and run.start and recipe.kept_start:
            for weight, first in zip(
                network.parameters(), run.start.network.parameters(), strict=True
            ):
                weight.data.lerp_(first.data.to(device), recipe.kept_start)
        if step % (CHECKPOINT_STEPS * (4 if device.type == "cuda" else 1)) == 0 or share >= 1:
            mean = float(torch.stack(losses).mean())
            history.append({"step": step, "loss": mean, "share": share, "seconds": seconds})
            if checks:
                history[-1]["held_out_dice"] = _validate(network, checks, device)
            losses.clear()
            _checkpoint(run.folder, model, optimiser, history)
        on_step(step, history)
        if share >= 1:
            break
    return _saved(run.folder, device)


class _Learner(nn.Module):
    """Gradients are shared between processes only through a module's `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.supervised(images, targets)


def _saved(folder: Path, device: torch.device) -> Model:
    team.leaders(0, device)
    return Model.load(folder / "model.npz")


def _set_mode(network: Network, frozen_norm: bool) -> None:
    for module in network.train().modules():
        if frozen_norm and isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.eval()


def _learning_rate(recipe: Recipe, step: int, share_done: float) -> float:
    if recipe.optimiser in ("sgd", "adam"):
        return recipe.learning_rate
    return recipe.learning_rate * min(
        step / recipe.warm_up_steps, (1 + math.cos(math.pi * share_done)) / 2
    )


def _predict(learner: nn.Module, batch: Batch, device: torch.device) -> tuple[Tensor, Tensor]:
    on_cuda = device.type == "cuda"
    images, targets = (part.to(device, non_blocking=on_cuda) for part in batch)
    with torch.autocast("cuda", torch.bfloat16, on_cuda and torch.cuda.is_bf16_supported()):
        logits, targets = learner(images, targets)
    return logits.contiguous().float().flatten(2), targets.flatten(2)


@torch.no_grad()
def _validate(network: Network, checks: list[Batch], device: torch.device) -> float:
    """The first structure's Dice on the same plain patches every time."""
    pairs = [
        [part[:, :1] for part in _predict(_Learner(network).eval(), batch, device)]
        for batch in checks
    ]
    logits, targets = map(torch.cat, zip(*pairs, strict=True))
    return float(soft_dice(((logits > 0) & (targets >= 0)).float(), (targets > 0.5).float()))


def _checkpoint(
    folder: Path, model: Model, optimiser: torch.optim.Optimizer, history: list[dict[str, float]]
) -> None:
    model.training["steps_done"] = history[-1]["step"]
    if team.rank():
        return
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
    if not _agrees(json.loads(state["run"]), json.loads(_identity(model))):
        raise InputError(f"{folder} holds a run with another recipe, seed or set of patients.")
    model.network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return list(state["history"])


def _identity(model: Model) -> str:
    return json.dumps({key: value for key, value in model.training.items() if key != "steps_done"})


def _agrees(stored: Any, wanted: Any) -> bool:
    """Equality, except that an earlier release's recipe lacks the fields added since."""
    if not (isinstance(stored, dict) and isinstance(wanted, dict)):
        return bool(stored == wanted)
    return ("started_from" in stored) == ("started_from" in wanted) and all(
        _agrees(value, wanted.get(key)) for key, value in stored.items()
    )
