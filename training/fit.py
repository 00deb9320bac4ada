"""The training loop, which runs for a given time, so that it fits any machine."""

import copy
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BATCH = 8
Supply = Callable[[], dict[str, np.ndarray]]


def darkness(rgb: Tensor) -> Tensor:
    """Images (n, height, width, 3) of bytes as the networks take them."""
    return ((255 - rgb).float() / 64).permute(0, 3, 1, 2)


def draw(supply: Supply) -> dict[str, Tensor]:
    crops = [supply() for _ in range(BATCH)]
    return {name: torch.from_numpy(np.stack([crop[name] for crop in crops])).to(DEVICE) for name in crops[0]}


def fit(net: nn.Module, supply: Supply, out: Path, *, minutes: float, decay: float, rate: float = 1) -> None:
    """Train at `rate` times the network's own rates, which fall to 0 over the last `decay` of the time.

    A running average of the weights is written to `out` every minute.
    """
    net.to(DEVICE, memory_format=torch.channels_last).train()
    average = copy.deepcopy(net)
    optimisers = {optimiser: rate * optimiser.defaults["lr"] for optimiser in net.optimisers()}
    start, step, reported, totals = time.monotonic(), 0, 0, Counter()
    while (elapsed := (time.monotonic() - start) / 60) < minutes:
        step += 1
        for optimiser, peak in optimisers.items():
            optimiser.param_groups[0]["lr"] = peak * min(
                step / 40, 1, (1 - elapsed / minutes) / (decay + 1e-9)
            )
        batch = draw(supply)
        losses = net.losses(darkness(batch["image"]), batch)
        net.zero_grad()
        sum(losses.values()).backward()
        for optimiser in optimisers:
            optimiser.step()
        for mean, value in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(value, max(0.01, 5 / (step + 4)))
        totals.update({name: loss.item() for name, loss in losses.items()} | {"steps": 1})
        if int(elapsed) > reported:
            reported, steps = int(elapsed), totals.pop("steps")
            means = "  ".join(f"{name} {total / steps:.4f}" for name, total in totals.items())
            print(f"{out.stem}: minute {reported}, step {step}  {means}", flush=True)
            totals.clear()
            _save(average, out)
    _save(average, out)


def _save(net: nn.Module, out: Path) -> None:
    partial = out.with_suffix(".partial")
    save_file({name: value.cpu().contiguous() for name, value in net.state_dict().items()}, partial)
    partial.replace(out)
