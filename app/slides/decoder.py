"""Draws tiles for the web process, so that a file which crashes its decoder ends only this process.

It reads one JSON request a line, and answers each with a header and then a picture or a message.
"""

import json
import os
import struct
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import imagecodecs

from acinus.errors import AcinusError
from acinus.slides.field import Box
from acinus.slides.reader import Slide, open_slide
from acinus.tissue import storage
from app.slides.overlays import PREVIEW_MPP, Canvas, Layer

T = TypeVar("T")
HEADER = struct.Struct("<?I")  # whether a picture follows, and its length
STALLED_SECONDS = 60
IDLE_SECONDS = 600  # leaving frees the memory, and the disk space of erased slides that are still open
KEPT_BYTES = 300_000_000
JPEG_QUALITY = 85

_kept: OrderedDict[str, tuple[Any, int]] = OrderedDict()


def _cached(path: str, load: Callable[[], T], weigh: Callable[[T], int]) -> T:
    if path not in _kept:
        value = load()
        _kept[path] = value, weigh(value)
    _kept.move_to_end(path)
    while len(_kept) > 1 and sum(size for _, size in _kept.values()) > KEPT_BYTES:
        oldest, _ = _kept.popitem(last=False)[1]
        if isinstance(oldest, Slide):
            oldest.close()
    return _kept[path][0]


def picture(path: str, pyramid: str | None, version: str, box: list[int], size: list[int]) -> bytes:
    slide = _cached(
        path + version,
        lambda: open_slide(path, pyramid=Path(pyramid) if pyramid else None),
        lambda slide: 5_000_000 + 4 * slide.width * slide.height if slide.source.flat else 40_000_000,
    )
    return bytes(imagecodecs.jpeg8_encode(slide.view(Box(*box), (size[0], size[1])), level=JPEG_QUALITY))


def overlay(
    layer: str, corner: list[float], by: float, size: list[int], analyses: list[dict[str, Any]]
) -> bytes:
    canvas = Canvas(Layer(layer), corner[0], corner[1], by, (size[0], size[1]))
    for analysis in analyses:
        path, box = Path(analysis["path"]), Box(*analysis["box"])
        try:
            if by * analysis["mpp"] > 0.7 * PREVIEW_MPP:
                canvas.draw_preview(path, box, analysis["margin"])
            else:
                load = partial(storage.load, path)
                canvas.draw(_cached(str(path), load, lambda found: 6 * found.labels.size), box)
        except FileNotFoundError:
            continue  # replaced since the request was checked
    return canvas.png()


def main() -> None:
    cv2.setNumThreads(1)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a decoder that prints would corrupt the answers
    deadline = time.monotonic() + IDLE_SECONDS

    def watch() -> None:
        while time.monotonic() < deadline:
            time.sleep(5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    for line in sys.stdin.buffer:
        deadline = time.monotonic() + STALLED_SECONDS
        request = json.loads(line)
        try:
            drawn, answer = True, (overlay if "layer" in request else picture)(**request)
        except AcinusError as error:
            drawn, answer = False, str(error).encode()
        answers.write(HEADER.pack(drawn, len(answer)) + answer)
        answers.flush()
        deadline = time.monotonic() + IDLE_SECONDS


if __name__ == "__main__":
    main()
