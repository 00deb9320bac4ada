"""`acinus serve` and `acinus worker` as real processes."""

import re
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.support.processes import Restartable, wait_until

ACINUS = Path(sys.executable).with_name("acinus")


class Server(Restartable):
    """Runs `acinus COMMAND` with the given settings, and keeps what it prints."""

    def __init__(self, settings, *, command="serve", executable=ACINUS):
        super().__init__()
        self.settings = settings.model_copy(update={"port": self.port})
        self.command = [executable, command]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = settings.data.parent / f"{command}-{self.port}.log"

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.settings.environment(), stdout=log, stderr=log, cwd=self.log.parent
            )
        wait_until(self._is_up, errors=httpx2.TransportError)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        return (
            "worker" in self.command or httpx2.get(f"{self.url}/healthz", verify=False, timeout=30).is_success
        )

    @property
    def setup_link(self):
        return re.findall(r"http\S+/setup/\S+", self.log.read_text())[-1]

    def stop(self):
        self.kill()
        print(self.log.read_text())  # shown when a test fails
