"""One worker process, as `acinus serve` and `acinus worker` start it: `python -P -m worker QUEUE`."""

import os
import sys
import threading

from app.jobs.tables import Queue
from app.library import Library
from app.logs import configure_logging
from app.settings import load_settings
from worker.celery_worker import serve


def exit_with_supervisor() -> None:
    """The supervisor holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=exit_with_supervisor, daemon=True).start()
    settings = load_settings()
    configure_logging(settings)
    serve(Library(settings), Queue(sys.argv[1]))
