"""The nuclei network: a small U-Net at 0.5 µm/px that does its work at half resolution and below."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from acinus.tissue.instances import OFFSET_UNIT
from acinus.tissue.result import NucleusType
from training.muon import Muon


def block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class NucleiNet(nn.Module):
    """From darkness (0 is glass) to 8 maps at half resolution, and the logits of the four types at a quarter.

    The maps: logits of nuclear cover for each of the 2 × 2 pixels, the logit of being a centre, the offset
    (x, y) to the centre, and a spare that rounds the channels up for the vector units.
    """

    outputs = ("maps", "types")

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = 16, 48, 64, 96
        self.down = nn.ModuleList(
            [
                nn.Sequential(block(3, a, 4, 2), block(a, a)),
                nn.Sequential(block(a, b, 3, 2), block(b, b)),
                nn.Sequential(block(b, c, 3, 2), block(c, c), block(c, c)),
                nn.Sequential(block(c, d, 3, 2), block(d, d), block(d, d)),
            ]
        )
        self.narrow = nn.ModuleList([block(d, c, 1), block(c, b, 1), block(b, a, 1)])
        self.up = nn.ModuleList([block(c, c), block(b, b), block(a, a)])
        self.maps = nn.Conv2d(a, 8, 1)
        self.types = nn.Conv2d(b, len(NucleusType), 1)
        self.maps.bias.data[:5] = -2

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        skips = []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        levels = [skips.pop()]
        for narrow, up in zip(self.narrow, self.up, strict=True):
            levels.append(up(doubled(narrow(levels[-1])) + skips.pop()))
        return self.maps(levels[-1]), self.types(levels[-2])

    def optimisers(self) -> list[torch.optim.Optimizer]:
        groups: tuple[list[nn.Parameter], ...] = ([], [])
        for each in self.parameters():
            groups[each.ndim == 4 and len(each) >= 16].append(each)
        return [torch.optim.Adam(groups[0], 3e-3, (0.9, 0.99), fused=True), Muon(groups[1], 0.012)]

    def losses(self, image: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        maps, types = (output.contiguous() for output in self(image))
        cover, centre = F.pixel_shuffle(maps[:, :4], 2)[:, 0], maps[:, 4]
        types = F.interpolate(types, scale_factor=2.0, mode="bilinear").log_softmax(1)
        named = types.gather(1, (batch["type"].long() - 1).clamp(min=0)[:, None])[:, 0]
        # Some labels say only where the epithelium is. They type whatever nuclei the network finds there.
        found = (centre.detach().sigmoid() - 0.1).clamp(min=0)
        placed = (
            types[:, 0] * batch["epithelial"] + torch.logsumexp(types[:, 1:], 1) * batch["not_epithelial"]
        )
        offset = F.smooth_l1_loss(maps[:, 5:7], batch["offset"] / OFFSET_UNIT, reduction="none", beta=0.25)
        bce = F.binary_cross_entropy_with_logits
        return {
            "cover": 1.5 * bce(cover, batch["cover"], batch["cover_weight"]),
            "centre": 5 * bce(centre, batch["centre"], batch["centre_weight"]),
            "offset": 1.5 * (offset.sum(1) * batch["offset_weight"]).mean(),
            "type": -4 * (named * batch["type_weight"] + placed * found).mean(),
        }
