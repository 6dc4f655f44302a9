"""The training loop and the export that both networks share."""

import logging
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from slipmat_analysis.neural.network import open_session
from slipmat_shared.settings import usable_cores

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_REPORT_EVERY_STEPS = 1000
_WEIGHT_DECAY = 0.05


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. PyTorch's own works in bfloat16, which is very slow on a CPU."""

    @torch.no_grad()
    def step(self) -> None:
        for number, group in enumerate(self.param_groups):  # each group has one shape, and is worked on as a stack
            weights, rate = group["params"], group["lr"]
            gradients = torch.stack([weight.grad for weight in weights])
            momentum = self.state[number].setdefault("momentum", torch.zeros_like(gradients)).lerp_(gradients, 0.1)
            rows, columns = weights[0].shape
            update = gradients.lerp(momentum, 0.9)
            update = (update.mT if rows > columns else update) / (update.norm(dim=(1, 2), keepdim=True) + 1e-9)
            for _ in range(5):  # Newton-Schulz iteration
                gram = update @ update.mT
                update = update.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
            for weight, step in zip(weights, update.mT if rows > columns else update, strict=True):
                weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(step, alpha=rate * 0.2 * max(rows, columns) ** 0.5)


class _Excerpts(IterableDataset):
    def __init__(self, draw: Callable[[Generator], tuple[np.ndarray, ...]], seed: int) -> None:
        self.draw, self.seed = draw, seed

    def __iter__(self) -> Iterator[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng([self.seed, get_worker_info().id])
        while True:
            yield self.draw(rng)


def batches(draw: Callable[[Generator], tuple[np.ndarray, ...]], size: int, rng: Generator) -> Iterator[list[Tensor]]:
    """Drawn on all the other cores, and delivered on `DEVICE`."""
    excerpts, workers = _Excerpts(draw, int(rng.integers(1 << 30))), max(usable_cores() - 2, 1)
    pinned = DEVICE.type == "cuda"
    for batch in DataLoader(excerpts, size, num_workers=workers, pin_memory=pinned, multiprocessing_context="fork"):
        yield [part.to(DEVICE, non_blocking=True) for part in batch]


def fit(network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, rate: float, checkpoint: Path) -> None:
    """Muon for the hidden matrices, which needs far fewer steps than Adam. The rate holds, then falls to zero."""
    hidden = {name: p for name, p in network.named_parameters() if p.ndim == 2 and "head" not in name}
    others = [p for name, p in network.named_parameters() if name not in hidden]
    shapes = dict.fromkeys(p.shape for p in hidden.values())
    groups = [{"params": [p for p in hidden.values() if p.shape == shape]} for shape in shapes]
    optimisers = [Muon(groups, {}), torch.optim.Adam(others)]
    network.train()
    total = 0.0
    for step in range(1, steps + 1):
        network.zero_grad()
        loss = batch_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min(step / 50, 1, (1 - step / steps) / 0.6 + 0.01)
            optimiser.step()
        total += loss.detach()
        if step % _REPORT_EVERY_STEPS == 0 or step == steps:
            logging.info("step %d: loss %.4f", step, total / ((step - 1) % _REPORT_EVERY_STEPS + 1))
            total = 0.0
            torch.save(network.state_dict(), checkpoint)


def draw_back(finished: nn.Module, start: nn.Module, share: float) -> None:
    """Keeps only a `share` of the way that the weights have come since `start`."""
    for before, after in zip(start.parameters(), finished.parameters(), strict=True):
        after.data = before.data.lerp(after.data, share)


def export(network: nn.Module, channels: int, path: Path) -> None:
    example = (torch.zeros(1, 256, channels),)
    axes = {"frames": {1: "time"}}
    torch.onnx.export(
        deepcopy(network).cpu().eval(), example, path, input_names=["frames"], dynamic_axes=axes, dynamo=False
    )
    open_session.cache_clear()
