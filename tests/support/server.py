"""`acinus serve` and `acinus worker` as real processes."""

import re
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.support.services import free_port, kill_tree, wait_until

ACINUS = Path(sys.executable).with_name("acinus")


class Server:
    """Runs `acinus COMMAND` with the given settings, and keeps what it prints."""

    def __init__(self, settings, *, command="serve", executable=ACINUS):
        self.settings = settings.model_copy(update={"port": free_port()})
        self.command = [executable, command]
        self.url = f"http://127.0.0.1:{self.settings.port}"
        self.log = settings.data.parent / f"{command}-{self.settings.port}.log"

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.settings.environment(), stdout=log, stderr=log, cwd=self.log.parent
            )
        wait_until(self._is_up, seconds=180, errors=httpx2.TransportError)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        return (
            "worker" in self.command or httpx2.get(f"{self.url}/healthz", verify=False, timeout=30).is_success
        )

    @property
    def setup_link(self):
        return re.findall(r"http\S+/setup/\S+", self.log.read_text())[-1]

    def kill(self):
        kill_tree(self.process)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        print(self.log.read_text())  # shown when a test fails
