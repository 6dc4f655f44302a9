"""The training loop and the export that both networks share."""

import logging
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from slipmat_analysis.neural.network import open_session

_REPORT_EVERY_STEPS = 250
_WEIGHT_DECAY = 0.05


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. PyTorch's own works in bfloat16, which is very slow on a CPU."""

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.1)
            tall = weight.shape[0] > weight.shape[1]
            update = weight.grad.lerp(momentum, 0.9)
            update = (update.T if tall else update) / (update.norm() + 1e-9)
            for _ in range(5):  # Newton-Schulz iteration
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - rate * _WEIGHT_DECAY)
            weight.sub_(update.T if tall else update, alpha=rate * 0.2 * max(weight.shape) ** 0.5)


def fit(network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, rate: float, checkpoint: Path) -> None:
    """Muon for the hidden matrices, which needs far fewer steps than Adam. The rate holds, then falls to zero."""
    hidden = {name: p for name, p in network.named_parameters() if p.ndim == 2 and "head" not in name}
    others = [p for name, p in network.named_parameters() if name not in hidden]
    optimisers = [Muon(hidden.values(), {}), torch.optim.Adam(others)]
    network.train()
    total = 0.0
    for step in range(1, steps + 1):
        network.zero_grad()
        loss = batch_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1, (1 - step / steps) / 0.6 + 0.01)
            optimiser.step()
        total += loss.item()
        if step % _REPORT_EVERY_STEPS == 0 or step == steps:
            logging.info("step %d: loss %.4f", step, total / ((step - 1) % _REPORT_EVERY_STEPS + 1))
            total = 0.0
            torch.save(network.state_dict(), checkpoint)


def export(network: nn.Module, channels: int, path: Path) -> None:
    example = (torch.zeros(1, 256, channels),)
    axes = {"frames": {1: "time"}}
    torch.onnx.export(network.eval(), example, path, input_names=["frames"], dynamic_axes=axes, dynamo=False)
    open_session.cache_clear()
