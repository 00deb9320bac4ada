"""Rebuild the shipped networks from the public data sets, on a GPU if there is one.

Each stage runs for a given time, and leaves its weights in the work folder, where a later run finds them.
The nuclei network starts with no real immunostain. From that trunk grows a network for both stains, and
from that one for each. For each source of immunostains the trunk also gets a short branch that never
sees it, which `python -m benchmarks segmentation` measures.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from acinus.tissue.network import WEIGHTS
from acinus.tissue.result import Stain
from training import nuclei_data, teacher, tissue_data
from training.export import export
from training.fit import Supply, fit
from training.nuclei_net import NucleiNet
from training.tissue_net import TissueNet

SETS = sorted({*nuclei_data.SOURCES, *tissue_data.SHARES})
IMMUNOSTAINS = [name for name in SETS if name.startswith("ihc/")]
MINUTES = {"trunk": 16, "nuclei": 46, "ihc": 16, "he": 35, "tissue": 23, "branch": 2.5}


def stage(net: nn.Module, supply: Callable[[], Supply], out: Path, **schedule: float) -> nn.Module:
    if not out.exists():
        unfinished = out.with_stem(f"{out.stem}-running")
        fit(net, supply(), unfinished, **schedule)
        unfinished.rename(out)
    net.load_state_dict(load_file(out))
    return net


def rebuild(data: Path, names: list[str], work: Path, out: Path, *, effort: float) -> None:
    torch.manual_seed(0)
    out.mkdir(parents=True, exist_ok=True)
    minutes = {name: effort * each for name, each in MINUTES.items()}
    teacher.teach(data, names, work)

    glands = cache(partial(tissue_data.Crops, data, names, work, seed=0))
    tissue = TissueNet()
    tissue.load_imagenet()
    stage(tissue, glands, work / "tissue.safetensors", minutes=minutes["tissue"], decay=0.7)
    export(tissue, glands(), out / "tissue.onnx")

    def crops(without: list[str], seed: int, only: Stain | None = None) -> Callable[[], Supply]:
        used = [name for name in names if name not in without]
        return cache(partial(nuclei_data.Crops, data, used, work, seed, only=only))

    def trunk() -> nn.Module:
        path = work / "trunk.safetensors"
        return stage(NucleiNet(), crops(IMMUNOSTAINS, 0), path, minutes=minutes["trunk"], decay=0)

    for stain, supply in [(Stain.IHC, crops([], 4, Stain.IHC)), (Stain.HE, crops(IMMUNOSTAINS, 3, Stain.HE))]:
        net = stage(trunk(), crops([], 1), work / "nuclei.safetensors", minutes=minutes["nuclei"], decay=0.8)
        stage(net, supply, work / f"{stain}.safetensors", minutes=minutes[stain], decay=1, rate=0.45)
        export(net, supply(), out / f"nuclei-{stain}.onnx")

    for name in (name for name in IMMUNOSTAINS if name in names):
        folder, supply = work / "without" / name, crops([name], 2)
        folder.mkdir(parents=True, exist_ok=True)
        branch = stage(trunk(), supply, folder / "nuclei.safetensors", minutes=minutes["branch"], decay=1)
        export(branch, supply(), folder / "nuclei-ihc.onnx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--without", nargs="+", default=[], choices=SETS, help="sets to leave out")
    parser.add_argument("--effort", type=float, default=1, help="multiplies each stage's time")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="for stages and branches")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="default: replace the shipped weights")
    given = parser.parse_args()
    # What was learnt from a set must not reach a run that leaves it out.
    folder = given.work / "-".join(["all", *(f"but-{Path(name).name}" for name in sorted(given.without))])
    rebuild(given.data, [n for n in SETS if n not in given.without], folder, given.out, effort=given.effort)
