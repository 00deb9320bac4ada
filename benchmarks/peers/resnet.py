"""The recipe of Cytomine's image search: ResNet-50's pooled features of the image at 224 pixels.

Run as a script by a Python that has training/requirements.txt: `python resnet.py OUT.npy IMAGE...`.
"""

import sys

import numpy as np
import torch
from PIL import Image
from transformers import ResNetModel

MEAN, SPREAD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def features(model: ResNetModel, path: str) -> np.ndarray:
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)) / 255
    batch = torch.tensor((pixels - MEAN) / SPREAD, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.no_grad():
        return model(batch).pooler_output.flatten().numpy()


if __name__ == "__main__":
    out, *paths = sys.argv[1:]
    resnet = ResNetModel.from_pretrained("microsoft/resnet-50").eval()
    np.save(out, [features(resnet, path) for path in paths])
