"""A network that treats all twelve tonics alike, so one example teaches it every transposition."""

import torch
from torch import Tensor, nn

from slipmat_analysis.neural.key import NOTE_MEASURES, NOTES
from training.rhythm.networks import blocks

_OCTAVES = NOTES // 12


class AroundTheCircle(nn.Module):
    """A convolution round the twelve pitch classes, as one matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        self.intervals = nn.Linear(12 * inputs, outputs)
        self.register_buffer("interval", (torch.arange(12)[:, None] - torch.arange(12)) % 12)

    def forward(self, x: Tensor) -> Tensor:
        by_interval = self.intervals.weight.T.reshape(12, self.inputs, self.outputs)
        matrix = by_interval[self.interval].permute(0, 2, 1, 3).reshape(12 * self.inputs, 12 * self.outputs)
        return (x.flatten(2) @ matrix).reshape(x.shape[0], -1, 12, self.outputs) + self.intervals.bias


class KeyNetwork(nn.Module):
    """From note measures to, for each step, 24 key logits, a logit for having a key, and the step's log weight."""

    def __init__(self, channels: int = 24) -> None:
        super().__init__()
        self.channels = channels
        self.octaves = nn.Linear(_OCTAVES * (NOTE_MEASURES + 1), 12)
        self.harmony = AroundTheCircle(12, channels)
        self.progression = blocks(channels, 1, 3, 9)
        self.summary, self.relations = nn.Linear(channels, 8), AroundTheCircle(8, channels)
        self.key_head, self.step_head = nn.Linear(channels, 2), nn.Linear(channels, 2)

    def forward(self, notes: Tensor) -> Tensor:
        batch = notes.shape[0]
        prominence, between, level = notes.unbind(dim=3)
        x = torch.cat([2 * prominence, 2 * between, 2 * level - 1, 4 * prominence * level * level], dim=2)
        x = self.octaves(x.reshape(batch, -1, self.octaves.in_features, 12).transpose(2, 3)).relu()
        x = self.harmony(x).relu().transpose(1, 2)
        x = self.progression(x.reshape(batch * 12, -1, self.channels)).reshape(batch, 12, -1, self.channels)
        # Each tonic has so far made its own case. Now it hears those of its fifth, its relative and the rest.
        x = x + self.relations(self.summary(x).relu().transpose(1, 2)).relu().transpose(1, 2)
        return torch.cat([self.key_head(x).permute(0, 2, 3, 1).flatten(2), self.step_head(x.amax(dim=1))], dim=2)


def pooled(steps: Tensor) -> Tensor:
    return (steps[..., -1:].softmax(dim=1) * steps[..., :-1]).sum(dim=1)
