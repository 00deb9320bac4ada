"""Real PostgreSQL and Redis servers of our own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import psycopg
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (debian and str(debian[-1]))
    assert found, f"{name} is not installed. `make test` installs it, or says how."
    return found


def wait_until(check, *, seconds=60, errors=()):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except errors:
            pass
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.05)


def kill_tree(process):
    """kill -9 a process and all that it started."""
    if process.poll() is None:
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in family:
            try:
                child.kill()
            except psutil.NoSuchProcess:
                continue
    process.wait()


class Service:
    """A server process that can be killed and started again on the same port and files."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="acinus-test-"))

    def kill(self):
        kill_tree(self.process)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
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
        initdb = [
            program("initdb"),
            "-D",
            "db",
            "-U",
            "acinus",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-N",
        ]
        subprocess.run(initdb, check=True, **self.options)

    def start(self):
        # Killing a process loses nothing that it handed to the kernel, so tests need no fsync.
        settings = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F", "-N", "200"]
        self.process = None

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
