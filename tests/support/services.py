"""Real PostgreSQL and Redis servers of our own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import redis

from tests.support.processes import Restartable, wait_until


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (debian and str(debian[-1]))
    assert found, f"{name} is not installed. `make test` installs it, or says how."
    return found


class Service(Restartable):
    """It keeps its files in a folder of its own."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="acinus-test-"))

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()
        shutil.rmtree(self.folder)


class Postgres(Service):
    stop_signal = signal.SIGQUIT

    def __init__(self):
        super().__init__()
        self.options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        options = ["--username=acinus", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run([program("initdb"), *options, "db"], check=True, **self.options)

    def start(self):
        # Killing a process loses nothing that it handed to the kernel, so tests need no fsync.
        settings = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F", "-N", "200"]

        def ready():
            # It refuses to start while the children of a killed server are still leaving.
            if self.process is None or self.process.poll() is not None:
                self.process = subprocess.Popen([program("postgres"), "-D", "db", *settings], **self.options)
            self.execute("SELECT 1")
            return True

        wait_until(ready, errors=psycopg.OperationalError)

    def url(self, database):
        return f"postgresql://acinus@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, template="template1"):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        with closing(redis.Redis.from_url(self.url)) as client:
            wait_until(client.ping, errors=redis.ConnectionError)
