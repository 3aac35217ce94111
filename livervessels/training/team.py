"""Training in several processes, as `torchrun` starts them. Without it, the team is one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the other processes, if there are any. Gives this one's own device."""
    if int(os.environ.get("WORLD_SIZE", "1")) < 2:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    # The others wait for as long as the leader prepares the cases.
    distributed.init_process_group(backend, timeout=timedelta(days=1))
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    """Zero for the leader, which alone writes files."""
    return distributed.get_rank() if _is_team() else 0


def sharing_gradients(module: nn.Module) -> nn.Module:
    return nn.parallel.DistributedDataParallel(module) if _is_team() else module


def leaders(value: float, device: torch.device) -> float:
    """The leader's value, so that all decide alike. Nobody gets it before the leader gives it."""
    if not _is_team():
        return value
    shared = torch.tensor([value], device=device)
    distributed.broadcast(shared, 0)
    return float(shared)


def _is_team() -> bool:
    return distributed.is_available() and distributed.is_initialized()
