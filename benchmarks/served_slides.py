"""What the slide benchmarks share: a real server, and large slides made of real tissue."""

import functools
import http.client
import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import psutil
import tifffile

from acinus.arrays import Mask, Rgb
from acinus.slides.field import Box
from acinus.slides.reader import open_slide
from app.library import Library
from app.settings import Settings
from tests.support.browser import session_cookie
from tests.support.server import Server
from tests.support.slides import OCTETS, upload_headers

CELL = 2048
TILE = 256
MPP = 0.25
GLASS = 243


@dataclass
class Served:
    server: Server
    library: Library
    headers: dict[str, str]

    def wait_until_idle(self) -> None:
        """Until the workers have started, and ended their jobs."""
        web = psutil.Process(self.server.process.pid)
        while sum(child.cpu_percent(0.2) for child in web.children()) > 10:
            pass

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.server.settings.port, blocksize=1 << 20)

    def ask(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        """The JSON of the answer, or its headers if it has no body."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        with closing(self.connect()) as connection:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            content = response.read()
        assert response.status < 300, content
        return json.loads(content) if content else response.headers

    def fetch(self, connection: http.client.HTTPConnection, path: str) -> bytes:
        connection.request("GET", path, headers=self.headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response.read()

    def upload(self, path: Path) -> str:
        size = path.stat().st_size
        address = self.ask("POST", "/api/v1/uploads", headers=upload_headers(path.name, size))["Location"]
        with path.open("rb") as file:
            self.ask("PATCH", address, file, OCTETS | {"Upload-Offset": "0", "Content-Length": str(size)})
        return address.rpartition("/")[2]

    def add_slide(self, upload_id: str) -> dict[str, Any]:
        slide = self.ask("POST", "/api/v1/slides", {"uploads": [upload_id]})[0]["slide"]
        while slide["state"] == "preparing":
            time.sleep(0.05)
            slide = self.ask("GET", f"/api/v1/slides/{slide['id']}")
        return slide


@contextmanager
def served(*, workers: int | None = None, data: Path | None = None) -> Iterator[Served]:
    """`acinus serve` on an empty library, with a pathologist signed in. Only one in `data` is kept."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=data or Path(folder, "library"), encoder="none", workers=workers)
        with closing(Library.open(settings, create=True)) as library:
            cookie = "=".join(session_cookie(library, "pathologist"))
            server = Server(settings)
            server.start()
            try:
                yield Served(server, library, {"Cookie": cookie, "Sec-Fetch-Site": "same-origin"})
            finally:
                server.kill()


def peak_megabytes(pid: int) -> float:
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert peak
    return int(peak[1]) / 1024


def write_svs(path: Path, data: Path, size: tuple[int, int], tissue: Mask) -> Path:
    """An Aperio slide with JPEG tiles and levels a quarter apart, as scanners write them.

    Each square of `CELL` pixels is glass or, where `tissue` says so, the middle of one real prostate core.
    """
    with open_slide(data / "prostate/cores/ZT80_38_A_1_1.jpg") as core:
        middle = core.read(Box(526, 526, CELL, CELL), (CELL, CELL))

    def tiles(by: int) -> Iterator[bytes]:
        side = CELL // by
        cells = [
            np.full((side, side, 3), GLASS, np.uint8),
            cv2.resize(middle, (side, side), interpolation=cv2.INTER_AREA),
        ]
        padded, across = np.pad(tissue, (0, 8)), max(1, TILE // side)

        @functools.cache
        def tile(kinds: tuple[tuple[bool, ...], ...], x: int, y: int) -> bytes:
            rgb: Rgb = np.vstack([np.hstack([cells[kind] for kind in row]) for row in kinds])
            return bytes(imagecodecs.jpeg8_encode(rgb[y : y + TILE, x : x + TILE].copy(), level=80))

        for y in range(0, size[1] // by, TILE):
            for x in range(0, size[0] // by, TILE):
                kinds = padded[y // side :, x // side :][:across, :across]
                yield tile(tuple(map(tuple, kinds.tolist())), x % side, y % side)

    return write_tiles(path, size, tiles, mpp=MPP)


def write_tiles(
    path: Path,
    size: tuple[int, int],
    tiles: Callable[[int], Iterator[bytes]],
    *,
    mpp: float,
    levels: Sequence[int] = (1, 4, 16, 64),
) -> Path:
    """An Aperio slide from `tiles(by)`, the JPEG tiles of the level `by` times smaller, row by row."""
    about = f"Aperio Image Library v12\r\n{size[0]}x{size[1]} JPEG/RGB Q=80|MPP = {mpp}"
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for by in levels:
            shape = size[1] // by, size[0] // by, 3
            options = {
                "tile": (TILE, TILE),
                "compression": "jpeg",
                "photometric": "ycbcr",
                "subsampling": (2, 2),
            }
            tiff.write(tiles(by), shape=shape, dtype="uint8", description=about, metadata=None, **options)
            if by == 1:  # the second page is always a thumbnail
                tiff.write(np.full((64, 64, 3), GLASS, np.uint8), description=about, metadata=None)
    return path
