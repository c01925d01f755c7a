"""Feature extractors. Each takes observations as they are stored, and does its own scaling.

Nothing here imports from mariorl, so that an exported model can carry these classes with it.
"""

from itertools import pairwise

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, NatureCNN
from torch import Tensor, nn

_TOP_BITS = 0x80808080 - 2**32  # flipping a byte's top bit takes 128 from it, as a signed byte


def _compute_type(observations: Tensor) -> torch.dtype:
    device = observations.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32


class TileNet(BaseFeaturesExtractor):
    """Two plain layers over the tile observation."""

    def __init__(self, space: spaces.Box, one: int, width: int = 256) -> None:
        super().__init__(space, width)
        self.scale = 1 / one
        self.layers = nn.Sequential(
            nn.Linear(space.shape[0], 192), nn.LayerNorm(192), nn.ReLU(),
            nn.Linear(192, width), nn.ReLU(),
        )  # fmt: skip

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = self.layers(observations.to(_compute_type(observations)) * self.scale)
        return features


class TileConvNet(BaseFeaturesExtractor):
    """A small CNN over the main grids: 3x3, then 2x2 at stride 2, then two linear layers.

    What it learns of a shape in one place holds in every other, so it transfers better to new
    levels than `TileNet` does. The rest of the observation goes straight to the first linear layer.
    """

    def __init__(
        self, space: spaces.Box, one: int, grids: tuple[int, int, int], width: int = 256
    ) -> None:
        super().__init__(space, width)
        channels, rows, columns = self.grids = grids
        self.scale, self.cells = 1 / one, channels * rows * columns
        inputs = 32 * (rows // 2 - 1) * (columns // 2 - 1) + space.shape[0] - self.cells
        self.first, self.second = nn.Conv2d(channels, 16, 3), nn.Conv2d(16, 32, 2, 2)
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU(),
            nn.Linear(width, width), nn.ReLU(),
        )  # fmt: skip

    def forward(self, observations: Tensor) -> Tensor:
        kind, grids = _compute_type(observations), observations[:, : self.cells]
        maps = grids.unflatten(1, self.grids).to(kind, memory_format=torch.channels_last)
        maps = nn.functional.conv2d(maps, self.first.weight * self.scale, self.first.bias).relu_()
        maps = self.second(maps).relu_().permute(0, 2, 3, 1).flatten(1)
        rest = observations[:, self.cells :].to(kind) * self.scale
        features: Tensor = self.layers(torch.cat((maps, rest), dim=1))
        return features


class PixelNet(BaseFeaturesExtractor):
    """A small CNN: 8x8 stride 4, 4x4 stride 2, then two linear layers.

    The first convolution runs as a 2x2 one over 4x4 blocks folded into channels, which is the
    same sum in a shape that CPUs are several times faster at.
    """

    def __init__(self, space: spaces.Box, width: int = 256) -> None:
        super().__init__(space, width)
        self.first = nn.Conv2d(16 * space.shape[0], 16, 2)
        self.second = nn.Conv2d(16, 32, 4, 2)
        self.layers = nn.Sequential(
            nn.Linear(32 * 9 * 9, width), nn.LayerNorm(width), nn.ReLU(),
            nn.Linear(width, width), nn.ReLU(),
        )  # fmt: skip

    def forward(self, observations: Tensor) -> Tensor:
        count, stack, side, _ = observations.shape
        blocks = side // 4
        # Four neighbouring pixels stay together, so they move as one 32-bit word.
        words = observations.to(torch.uint8).contiguous().view(torch.int32)
        lines = words.view(count, stack, blocks, 4, blocks).transpose(1, 2).flatten(2, 3)
        folded = lines.transpose(2, 3).contiguous().bitwise_xor_(_TOP_BITS).view(torch.int8)
        centred = folded.permute(0, 3, 1, 2).to(_compute_type(observations))
        maps = nn.functional.conv2d(centred, self.first.weight / 128, self.first.bias).relu_()
        maps = self.second(maps).relu_()
        features: Tensor = self.layers(maps.permute(0, 2, 3, 1).flatten(1))
        return features


class FoveatedNet(BaseFeaturesExtractor):
    """A small CNN for the foveated picture: 4x4 stride 4, 2x2 stride 2, then three linear layers.

    Its patches do not overlap, so each convolution is one matrix product. The numbers in the last
    row of each frame also go straight to the first linear layer.
    """

    def __init__(self, space: spaces.Box, width: int = 256) -> None:
        super().__init__(space, width)
        stack, side, _ = space.shape
        inputs = 48 * (side // 8) ** 2 + stack * side // 4
        self.first, self.second = nn.Linear(16 * stack, 32), nn.Linear(4 * 32, 48)
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU(),
            nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU(),
            nn.Linear(width, width), nn.ReLU(),
        )  # fmt: skip

    def forward(self, observations: Tensor) -> Tensor:
        count, stack, side, _ = observations.shape
        blocks, kind = side // 8, _compute_type(observations)
        # Four neighbouring pixels stay together, so they move as one 32-bit word.
        words = observations.to(torch.uint8).contiguous().view(torch.int32)
        patches = words.view(count, stack, blocks, 2, 4, blocks, 2).permute(0, 2, 5, 3, 6, 1, 4)
        pixels = patches.contiguous().view(torch.uint8).view(-1, 16 * stack).to(kind)
        maps = nn.functional.linear(pixels, self.first.weight / 64, self.first.bias).relu_()
        maps = self.second(maps.view(-1, self.second.in_features)).relu_()
        numbers = observations[:, :, -1, ::4].flatten(1).to(kind) / 32 - 4
        features: Tensor = self.layers(torch.cat((maps.view(count, -1), numbers), dim=1))
        return features


class NatureNet(NatureCNN):
    """SB3's default CNN."""

    def forward(self, observations: Tensor) -> Tensor:
        return super().forward(observations / 255)


class _TutorialNet(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Box, layers: list[nn.Module]) -> None:
        super().__init__(space, 512)
        self.layers = nn.Sequential(*layers)

    def forward(self, observations: Tensor) -> Tensor:
        pixels = observations.contiguous(memory_format=torch.channels_last) / 255
        features: Tensor = self.layers(pixels)
        return features


class ClassicNet(_TutorialNet):
    """Four 3x3 convolutions, each with ReLU and max-pooling, then 512 units with ReLU."""

    def __init__(self, space: spaces.Box) -> None:
        layers: list[nn.Module] = []
        for before, after in pairwise((space.shape[0], 32, 64, 128, 256)):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        super().__init__(space, [*layers, nn.Flatten(), nn.Linear(256 * 5 * 5, 512), nn.ReLU()])


class TextbookNet(_TutorialNet):
    """Four 3x3 convolutions of stride 2 with ReLU, then 512 units with no activation."""

    def __init__(self, space: spaces.Box) -> None:
        layers: list[nn.Module] = []
        for before in (space.shape[0], 32, 32, 32):
            layers += [nn.Conv2d(before, 32, 3, stride=2, padding=1), nn.ReLU()]
        super().__init__(space, [*layers, nn.Flatten(), nn.Linear(32 * 6 * 6, 512)])
