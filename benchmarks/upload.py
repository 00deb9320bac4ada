"""A large upload, cut twice.

3 GB go to a real server in as few requests as possible. The first is cut by dropping the connection, and the
second by killing the server, which then starts again. Each time the client asks how much arrived and goes on
from there. Memory is the peak resident size of the web process.
"""

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from app.storage import files
from benchmarks.report import Table
from benchmarks.served_slides import peak_megabytes, served
from tests.support.slides import OCTETS, upload_headers

SIZE = 3 * 10**9
BLOCK = random.Random(0).randbytes(10**6)


def content(start: int, stop: int) -> Iterator[bytes]:
    """No two megabytes are alike, so a part that is lost, repeated or moved changes the checksum."""
    for at in range(start - start % len(BLOCK), stop, len(BLOCK)):
        yield (at.to_bytes(8) + BLOCK[8:])[max(0, start - at) : stop - at]


def measure(data: Path) -> list[Table]:
    expected, rows = hashlib.sha256(), []
    for block in content(0, SIZE):
        expected.update(block)
    with served(workers=0) as site:
        address = site.ask("POST", "/api/v1/uploads", headers=upload_headers("large.svs", SIZE))["Location"]
        rows.append(["Before any byte", 0, peak_megabytes(site.server.process.pid)])
        offset = 0
        for stop, end in (
            (SIZE // 3 + 123, "Connection dropped"),
            (2 * SIZE // 3 + 45, "Server killed"),
            (SIZE, "Done"),
        ):
            headers = (
                site.headers | OCTETS | {"Upload-Offset": str(offset), "Content-Length": str(SIZE - offset)}
            )
            with closing(site.connect()) as connection:
                connection.request("PATCH", address, content(offset, stop), headers)
                if stop == SIZE:
                    assert connection.getresponse().status == 204
                memory = peak_megabytes(site.server.process.pid)
                if end == "Server killed":
                    site.server.kill()
                    site.server.start()
            time.sleep(3)  # for what was on its way when the connection dropped
            offset = int(site.ask("HEAD", address)["Upload-Offset"])
            rows.append([end, f"{offset:,}", memory])
        [added] = site.ask("POST", "/api/v1/slides", {"uploads": [address.rpartition("/")[2]]})
        [stored] = (path for path in site.library.files_folder.rglob("*") if path.is_file())
        checksums = [
            ["Sent", expected.hexdigest()],
            ["Recorded", added["slide"]["checksum"]],
            ["On disk", files.checksum(stored)],
        ]
    return [
        Table("Progress", ["Moment", "Bytes on the server", "Peak memory, MB"], rows),
        Table("Checksums", ["Bytes", "SHA-256"], checksums),
    ]
