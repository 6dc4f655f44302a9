"""The networks. Tensors are (batch, time, channel), and convolutions are matrix products, which CPUs do best."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from slipmat_analysis.features import MEL_BANDS
from slipmat_analysis.neural.rhythm.bars import PLACES, VERDICTS
from slipmat_analysis.neural.rhythm.pulse import TEMPO_BPMS


class Block(nn.Module):
    """A residual dilated convolution."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.gather = nn.Linear(3 * channels, channels)
        self.mix = nn.Linear(channels, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, self.dilation, self.dilation))
        taps = torch.cat([padded[:, : -2 * self.dilation], x, padded[:, 2 * self.dilation :]], dim=2)
        return x + self.mix(self.gather(taps).relu())


def blocks(channels: int, *dilations: int) -> nn.Sequential:
    return nn.Sequential(*(Block(channels, dilation) for dilation in dilations))


class HalfRate(nn.Module):
    """Adds what `inner` makes of pairs of frames, which sees twice as far for half the work."""

    def __init__(self, channels: int, inner_channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.down = nn.Linear(2 * channels, inner_channels)
        self.up = nn.Linear(inner_channels, 2 * channels, bias=False)

    def descend(self, x: Tensor) -> Tensor:
        return self.down(x.reshape(x.shape[0], -1, 2 * self.channels))

    def ascend(self, x: Tensor) -> Tensor:
        return self.up(x).reshape(x.shape[0], -1, self.channels)


class PulseNetwork(nn.Module):
    """From levelled mel frames to beat and downbeat logits, and tempo logits at a quarter of the rate."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(2 * MEL_BANDS, 48)
        self.fine_in, self.to_middle = blocks(48, 1), HalfRate(48, 64)
        self.middle_in, self.to_coarse = blocks(64, 1, 2, 4), HalfRate(64, 80)
        self.coarse = blocks(80, 3, 5, 8, 13, 21, 6, 2)
        self.middle_out, self.fine_out = blocks(64, 1), blocks(48, 1)
        self.event_head, self.tempo_head = nn.Linear(48, 2), nn.Linear(80, len(TEMPO_BPMS))
        nn.init.constant_(self.event_head.bias, -2.5)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        mel = mel.clamp(min=20)
        rise = (mel - torch.cat([mel[:, :1], mel[:, :-1]], dim=1)).clamp(0, 40)
        fine = self.fine_in(self.stem(torch.cat([(mel - 100) / 40, rise / 6], dim=2)))
        middle = self.middle_in(self.to_middle.descend(fine))
        coarse = self.coarse(self.to_coarse.descend(middle))
        middle = self.middle_out(middle + self.to_coarse.ascend(coarse))
        fine = self.fine_out(fine + self.to_middle.ascend(middle))
        tempo = self.tempo_head(coarse)
        return self.event_head(fine), tempo.log_softmax(2) if self.training else tempo.softmax(2)


class BarNetwork(nn.Module):
    """From a description of each beat to logits for its place in the bar, and for the verdict on the beats."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.stem = nn.Linear(inputs, 80)
        self.blocks = blocks(80, 1, 2, 1, 4, 3, 8, 16, 12, 32, 4, 1)
        self.head = nn.Linear(80, len(PLACES) + len(VERDICTS))

    def forward(self, beats: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(beats)))
