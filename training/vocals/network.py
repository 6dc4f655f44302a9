"""The vocals network. It looks at small patches with the same weights at every pitch, which suits scant data."""

import torch
from torch import Tensor, nn

from slipmat_analysis.features import MEL_BANDS
from slipmat_analysis.neural.vocals import FRAMES_PER_STEP
from training.rhythm.networks import blocks

_PATCH_BANDS = 8
_PATCHES = 2 * MEL_BANDS // _PATCH_BANDS - 1
_PATCH_FRAMES = FRAMES_PER_STEP // 2


class VocalsNetwork(nn.Module):
    """From levelled mel frames to a logit for each step."""

    def __init__(self, detail: int = 16, channels: int = 48) -> None:
        super().__init__()
        self.detail = detail
        self.patch = nn.Linear(_PATCH_FRAMES * _PATCH_BANDS, detail, bias=False)
        self.motion = nn.Linear(2 * detail, detail)
        self.gather = nn.Linear(_PATCHES * detail, channels)
        self.outline = nn.Linear(FRAMES_PER_STEP * MEL_BANDS // 4, channels)
        self.context = blocks(channels, 1, 2, 4, 8)
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(channels, 1)

    def forward(self, mel: Tensor) -> Tensor:
        batch = mel.shape[0]
        mel = (mel.clamp(min=40) - 110) / 16
        quads = mel.reshape(batch, -1, _PATCH_FRAMES, MEL_BANDS // 4, 4).transpose(2, 3).flatten(3)
        patches = torch.cat([quads[:, :, :-1], quads[:, :, 1:]], dim=3)
        # Weights that sum to zero see a patch's shape and not its level.
        shapes = (patches @ (self.patch.weight - self.patch.weight.mean(dim=1, keepdim=True)).T).relu()
        pairs = shapes.reshape(batch, -1, 2, _PATCHES, self.detail).transpose(2, 3).flatten(3)
        x = self.gather(self.dropout(self.motion(pairs).relu().flatten(2)))
        coarse = mel.reshape(batch, -1, 4) @ torch.full((4, 1), 0.1)
        x = x + self.outline(coarse.reshape(batch, -1, FRAMES_PER_STEP * MEL_BANDS // 4))
        return self.head(self.context(x))
