"""An optimiser that trains small networks from scratch in fewer steps than Adam."""

import torch
from torch import nn


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al. 2024). PyTorch's own takes no convolution kernels."""

    def __init__(self, kernels: list[nn.Parameter], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.07)
            update = kernel.grad.lerp(momentum, 0.93).flatten(1)
            update /= update.norm() + 1e-9
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            kernel.mul_(1 - 0.02 * group["lr"]).sub_(update.view(kernel.shape), alpha=group["lr"])
