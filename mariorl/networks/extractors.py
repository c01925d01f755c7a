"""Feature extractors. Each takes observations as they are stored, and does its own scaling.

Nothing here imports from mariorl, so that an exported model can carry these classes with it.
"""

from itertools import pairwise

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, NatureCNN
from torch import Tensor, nn


def _rearranged(pictures: Tensor, shape: tuple[int, ...], order: tuple[int, ...]) -> Tensor:
    """Bytes, viewed in a `shape` of groups of four neighbours, with its axes put in an `order`."""
    if torch.onnx.is_in_onnx_export():  # ONNX cannot view bytes as words
        return pictures.reshape(-1, *shape, 4).permute(*order, len(order))
    # Words move far faster than bytes, and are gathered faster than they are permuted.
    words = pictures.to(torch.uint8).flatten(1).view(torch.int32)
    places = torch.arange(words.shape[1], device=words.device).view(1, *shape).permute(order)
    return words.gather(1, places.reshape(1, -1).expand_as(words)).view(torch.uint8)


def _as_floats(observations: Tensor) -> Tensor:
    """In autocast's type, if that is on."""
    if not torch.is_autocast_enabled(device := observations.device.type):
        return observations.float()
    if observations.dtype == torch.uint8:  # a CPU converts three times as fast by way of int16
        observations = observations.short()
    return observations.to(torch.get_autocast_dtype(device))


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
        features: Tensor = self.layers(_as_floats(observations) * self.scale)
        return features


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(True), nn.Linear(width, width)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = inputs + super().forward(inputs)
        return outputs


class TileConvNet(BaseFeaturesExtractor):
    """A 3x3 convolution over the grids, a 2x2 one at stride 2, then two residual blocks.

    What it learns of a shape in one place holds in every other, so it transfers better to new
    levels than `TileNet` does. The `rest` of the observation lies between two runs of grids, and
    goes straight to the first linear layer.
    """

    def __init__(
        self, space: spaces.Box, one: int, side: int, rest: tuple[int, int], width: int = 256
    ) -> None:
        super().__init__(space, width)
        self.scale, self.side, self.rest = 1 / one, side, rest
        others, self.blocks = rest[1] - rest[0], side // 2 - 1
        self.first = nn.Conv2d((space.shape[0] - others) // side**2, 32, 3)
        self.second = nn.Linear(4 * 32, 32)  # its patches do not overlap
        self.layers = nn.Sequential(
            nn.Linear(32 * self.blocks**2 + others, width), _Residual(width), _Residual(width),
            nn.LayerNorm(width), nn.ReLU(),
        )  # fmt: skip

    def patches(self, observations: Tensor) -> Tensor:
        """The first convolution's output, with a row for each 2x2 patch."""
        grids = torch.cat((observations[:, : self.rest[0]], observations[:, self.rest[1] :]), dim=1)
        grids = _as_floats(grids.unflatten(1, (-1, self.side, self.side)))
        maps = self.first(grids * self.scale).relu_().view(-1, 32, self.blocks, 2, self.blocks, 2)
        patches: Tensor = maps.permute(0, 2, 4, 3, 5, 1).reshape(-1, self.second.in_features)
        return patches

    def forward(self, observations: Tensor) -> Tensor:
        maps = self.second(self.patches(observations)).relu_().view(-1, 32 * self.blocks**2)
        rest = observations[:, self.rest[0] : self.rest[1]].to(maps.dtype) * self.scale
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
        stack, side, _ = self._observation_space.shape or ()
        blocks = side // 4
        folded = _rearranged(observations, (stack, blocks, 4, blocks), (0, 2, 4, 1, 3))
        folded = folded.reshape(-1, blocks, blocks, 16 * stack).permute(0, 3, 1, 2)
        centred = _as_floats(folded) - 128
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
        stack, side, _ = self._observation_space.shape or ()
        blocks = side // 8
        patches = _rearranged(observations, (stack, blocks, 2, 4, blocks, 2), (0, 2, 5, 3, 6, 1, 4))
        pixels = _as_floats(patches.reshape(-1, 16 * stack))
        maps = nn.functional.linear(pixels, self.first.weight / 64, self.first.bias).relu_()
        maps = self.second(maps.view(-1, self.second.in_features)).relu_()
        numbers = _as_floats(observations[:, :, -1, ::4].flatten(1)) / 32 - 4
        features: Tensor = self.layers(torch.cat((maps.view(-1, 48 * blocks**2), numbers), dim=1))
        return features


class TileReader(nn.Module):
    """Estimates rich tiles from feature planes, with 1 for a covered cell.

    A small CNN says what is in each 16x8 pixels of the screen. Those rows are then moved to
    Mario's height, and laid out as in `game/tiles.py`. His own features come from the numbers.
    """

    def __init__(self, planes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(16 * planes, 64), nn.Linear(64, 24)
        self.third, self.cells = nn.Linear(3 * 2 * 24, 48), nn.Linear(48, 2 * 9)
        self.mario = nn.Sequential(
            nn.Linear(56 + 3 * 48, 256), nn.ReLU(), nn.Linear(256, 192), nn.ReLU(),
            nn.Linear(192, 29),
        )  # fmt: skip
        self.direct = nn.Linear(56, 29)

    def _maps(self, planes: Tensor) -> Tensor:
        """Features for 13x14 cells. Each lies between two patches, and so sees to both sides."""
        patches = _rearranged(planes, (planes.shape[1], 13, 4, 15), (0, 2, 4, 1, 3))
        pixels = _as_floats(patches.reshape(-1, self.first.in_features))
        maps = nn.functional.linear(pixels, self.first.weight / 96, self.first.bias).relu_()
        maps = self.second(maps).relu_().view(-1, 13, 15, 24).permute(0, 3, 1, 2)
        filters = self.third.weight.view(48, 3, 2, 24).permute(0, 3, 1, 2)
        return (
            torch.conv2d(maps, filters, self.third.bias, padding=(1, 0)).relu_().permute(0, 2, 3, 1)
        )

    def forward(self, observations: Tensor) -> Tensor:
        maps, numbers = self._maps(observations[:, :, :-1]), observations[:, 0, -1, :56].float()
        steps = torch.arange(27.0, device=numbers.device)
        feet = numbers[:, 50, None, None] - 18  # in pixels below the picture's top
        near = (1 - (feet / 16 - 2 + steps[:3, None] - steps[:13]).abs()).relu() @ maps[:, :, 4]
        own = self.mario(torch.cat((numbers / 64 - 2, near.flatten(1).float()), dim=1))
        own = own.float() / 4 + self.direct(numbers / 256 - 0.5).float()
        # The screen is a frame behind the game, so his height is corrected for his fall.
        feet = feet + ((numbers[:, 4] - 128) / 24 + 2 * own[:, 28])[:, None, None]
        covered = (steps - (feet / 8 - 18 + 2 * steps[:22, None])).clamp(0, 2) / 2
        halves = (
            self.cells(maps).view(-1, 13, 14, 2, 9).permute(0, 1, 3, 4, 2).flatten(3).flatten(1, 2)
        )
        grids = ((covered[..., 1:] - covered[..., :-1]) @ halves).float() / 4
        grids = grids.view(-1, 22, 9, 14).transpose(1, 2)
        main, danger = grids[:, :, 4:16, 2:], grids[:, 2] + grids[:, 3]
        solid = main[:, 0] + (1 - covered[:, 4:16, -1:]) * halves[:, -1:, 2:14] / 4
        behind = torch.stack((danger, grids[:, 5]), dim=1)[:, :, 4:16, :2]
        parts = (
            solid, main[:, 1:7], own[:, :16], grids[:, 0, 16:, 2:] + grids[:, 1, 16:, 2:],
            torch.cat((behind * 0, behind), dim=3), own[:, :16] * 0, own[:, 16:24],
            danger[:, :4, 2:], own[:, 24:28], main[:, 7:],
        )  # fmt: skip
        return torch.cat([part.flatten(1) for part in parts], dim=1)


class PlanesNet(BaseFeaturesExtractor):
    """A `TileReader`, and then a `TileConvNet`, which can start as a copy of its teacher's."""

    def __init__(self, space: spaces.Box, size: int, side: int, rest: tuple[int, int]) -> None:
        tiles = TileConvNet(spaces.Box(-8, 8, (size,)), 1, side, rest)
        super().__init__(space, tiles.features_dim)
        self.reader, self.tiles = TileReader(space.shape[0]), tiles

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = self.tiles(self.reader(observations))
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
