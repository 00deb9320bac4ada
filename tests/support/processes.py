"""Processes of our own that listen on loopback: their ports, waiting for them, and killing them."""

import socket
import time
from contextlib import suppress

import psutil


def free_port():
    """A port that stays ours while this process lives, even while its server is down.

    It is below the range from which the system hands out ports. Tests that run beside us pass it by,
    because we hold the UDP port of the same number.
    """
    for port in range(20000, 32000):
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as claim:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            claim.detach()
            return port
    raise AssertionError("No port is free.")


def wait_until(check, *, seconds=180, errors=()):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(errors):
            if result := check():
                return result
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.05)


def kill_tree(process):
    """kill -9 a process and all that it started."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        parent.suspend()  # so that it starts no more
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Restartable:
    """A server that can be killed, and started again on the same port and files. `start` sets `process`."""

    def __init__(self):
        self.port = free_port()
        self.process = None

    def kill(self):
        kill_tree(self.process)

    def stop(self):
        self.kill()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            if self.process:
                self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
