"""Tiles, thumbnails and overlays, drawn by a pool of decoder processes.

A tile is `TILE_SIDE` pixels wide, and at `zoom` each of its pixels covers 2**zoom pixels of the slide.
"""

import atexit
import json
import math
import os
import queue
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from acinus.cores import usable_cores
from acinus.slides.errors import SlideError
from acinus.slides.field import Box
from app.errors import NotFound
from app.library import Library
from app.slides import service
from app.slides.decoder import HEADER
from app.slides.overlays import Layer
from app.slides.tables import Analysis, Slide
from app.storage import files

TILE_SIDE = 512
MOST_DECODERS = 4
# glibc would return each tile's memory to the system, and faulting it in again costs as much as encoding.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": "8000000",
    "MALLOC_TRIM_THRESHOLD_": "64000000",
}


class Decoder:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def ask(self, request: bytes) -> tuple[bool, bytes]:
        """Raises EOFError or OSError if the process ends."""
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "app.slides.decoder"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the server; this ends when its input does
            )
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(request)
        self.process.stdin.flush()
        header = self.process.stdout.read(HEADER.size)
        if len(header) == HEADER.size:
            drawn, length = HEADER.unpack(header)
            if len(answer := self.process.stdout.read(length)) == length:
                return drawn, answer
        raise EOFError

    def stop(self) -> None:
        if self.process:
            with suppress(OSError), self.process:
                self.process.kill()
            self.process = None


# The last one used is the first one reused: it has the slide open, and the others need never start.
_idle: queue.LifoQueue[Decoder] = queue.LifoQueue()
for _ in range(min(MOST_DECODERS, max(2, usable_cores()))):
    _idle.put(Decoder())


def tile(library: Library, slide: Slide, zoom: int, column: int, row: int) -> bytes:
    size = _tile_size(slide, zoom, column, row)
    by = 2**zoom
    box = Box(column * TILE_SIDE * by, row * TILE_SIDE * by, size[0] * by, size[1] * by)
    return _picture(library, slide, box.intersection(slide.box) or box, size)


def thumbnail(library: Library, slide: Slide, box: Box, side: int) -> bytes:
    if not box.intersection(slide.box):
        raise NotFound("The box lies outside the slide.")
    zoom = min(1, side / max(box.width, box.height))
    return _picture(library, slide, box, (max(1, round(box.width * zoom)), max(1, round(box.height * zoom))))


def tile_box(zoom: int, column: int, row: int) -> Box:
    side = int(TILE_SIDE * 2.0**zoom)
    return Box(column * side, row * side, side, side)


def overlay(
    library: Library,
    slide: Slide,
    analyses: Sequence[Analysis],
    layer: Layer,
    zoom: int,
    column: int,
    row: int,
) -> bytes:
    """A tile of the analyses, later ones on top."""
    return _draw(
        layer=layer,
        corner=tile_box(zoom, column, row)[:2],
        by=2.0**zoom,
        size=_tile_size(slide, zoom, column, row),
        analyses=[
            {"path": str(files.path(library, one.file)), "box": one.box, "margin": one.margin, "mpp": one.mpp}
            for one in analyses
        ],
    )


def _tile_size(slide: Slide, zoom: int, column: int, row: int) -> tuple[int, int]:
    width = min(TILE_SIDE, math.ceil(slide.width / 2.0**zoom) - column * TILE_SIDE)
    height = min(TILE_SIDE, math.ceil(slide.height / 2.0**zoom) - row * TILE_SIDE)
    if min(width, height) < 1:
        raise NotFound("The tile lies outside the slide.")
    return width, height


def _picture(library: Library, slide: Slide, box: Box, size: tuple[int, int]) -> bytes:
    path, pyramid = service.locate(library, slide)
    return _draw(path=str(path), pyramid=pyramid and str(pyramid), version=slide.version, box=box, size=size)


def _draw(**request: Any) -> bytes:
    decoder = _idle.get()
    try:
        for _ in range(2):  # the first failure may be a process that left because it was idle
            try:
                drawn, answer = decoder.ask(json.dumps(request).encode() + b"\n")
            except (EOFError, OSError):
                decoder.stop()
                continue
            if drawn:
                return answer
            raise SlideError(answer.decode())
        raise SlideError("This part of the slide is damaged: it crashes or stalls the decoder.")
    finally:
        _idle.put(decoder)
