"""The tissue network: the first three stages of an ImageNet ResNet-18, and a light decoder."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from training.nuclei_net import block, doubled


class Residual(nn.Module):
    """Its parts bear the names that they have in the pretrained weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1, _ = block(inputs, outputs, 3, stride)
        self.conv2, self.bn2, _ = block(outputs, outputs)
        self.downsample = block(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (change + self.downsample(features)).relu()


class TissueNet(nn.Module):
    """From darkness (0 is glass) to logits at half resolution: of gland, and of lumen if it is gland."""

    outputs = ("glands",)

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1, _ = block(3, 64, 7, 2)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Residual(a, b), Residual(b, b)) for a, b in [(64, 64), (64, 128), (128, 256)]
        )
        self.narrow = nn.ModuleList([block(256, 64, 1), block(64, 32, 1), block(32, 16, 1)])
        self.across = nn.ModuleList([block(128, 64, 1), block(64, 32, 1), block(64, 16, 1)])
        self.up = nn.ModuleList([block(64, 64), block(32, 32), block(16, 16)])
        self.glands = nn.Conv2d(16, 2, 1)

    def load_imagenet(self) -> None:
        weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        # Darkness runs the other way from ImageNet's pixels. Batch normalisation absorbs offset and scale.
        weights["conv1.weight"] *= -1
        self.load_state_dict(weights, strict=False)
        self.conv1.requires_grad_(False)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        skips = [self.bn1(self.conv1(image)).relu()]
        skips.append(self.layer1(F.max_pool2d(skips[-1], 3, 2, 1)))
        skips.append(self.layer2(skips[-1]))
        features = self.layer3(skips[-1])
        for narrow, across, up in zip(self.narrow, self.across, self.up, strict=True):
            features = up(doubled(narrow(features)) + across(skips.pop()))
        return (self.glands(features),)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self.parameters(), 1.5e-3, (0.9, 0.99), weight_decay=0.02, fused=True)]

    def losses(self, image: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        gland, lumen = self(image)[0].unbind(1)
        bce = F.binary_cross_entropy_with_logits
        return {
            "gland": bce(gland, batch["gland"], batch["weight"]),
            "lumen": 0.5 * bce(lumen, batch["lumen"], batch["weight"] * batch["gland"]),
        }
