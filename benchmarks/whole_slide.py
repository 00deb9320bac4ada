"""A slide of 100,000 × 80,000 pixels.

A generated Aperio slide of 25 × 20 mm at 0.25 µm/px: glass, with two needle cores made by repeating one
real prostate core. It is uploaded to a real server, viewed, and analysed patch by patch by the server's
workers. The wait runs from the upload's last byte to the first tile of the whole slide. Memory is each
process's peak resident size. A worker holds one patch at a time, so more tissue takes longer but no more
memory.
"""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from benchmarks.report import Table
from benchmarks.served_slides import peak_megabytes, served, write_svs

SIZE = 100_000, 80_000


def measure(data: Path) -> list[Table]:
    tissue = np.zeros((40, 49), bool)
    tissue[9:11, 7:19] = tissue[29:31, 27:39] = True
    with served(workers=1) as site:
        path = write_svs(site.library.folder.parent / "slide.svs", data, SIZE, tissue)
        upload_id = site.upload(path)
        start = time.perf_counter()
        address = f"/api/v1/slides/{site.add_slide(upload_id)['id']}"
        with closing(site.connect()) as connection:
            site.fetch(connection, f"{address}/tiles/8/0/0.jpg")
        wait = time.perf_counter() - start
        web = psutil.Process(site.server.process.pid)
        workers = [child for child in web.children() if "worker" in child.cmdline()]
        memory = [
            ["Tile decoder", peak_megabytes(child.pid)] for child in web.children() if child not in workers
        ]

        progress = site.ask("POST", f"{address}/survey", {"stain": "he"})["progress"]
        while progress["running"]:
            time.sleep(2)
            progress = site.ask("GET", f"{address}/survey")["progress"]
        memory += [[f"Worker, {child.cmdline()[-1]}", peak_megabytes(child.pid)] for child in workers]
        memory.append(["Web", peak_megabytes(web.pid)])
        size = path.stat().st_size / 1e6
    outcome = [size, wait, progress["patches"], progress["analysed"], f"{progress['nuclei']:,}"]
    return [
        Table(
            "Viewing and analysis",
            ["File, MB", "Seconds to first view", "Patches", "Analysed", "Nuclei"],
            [outcome],
        ),
        Table("Memory", ["Process", "Peak, MB"], memory),
    ]
