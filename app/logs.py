"""Logs as one JSON object a line, with no patient data."""

import json
import logging
import os
import re
import threading
import traceback
from datetime import UTC, datetime
from pathlib import Path

from app.settings import Settings

_WARNINGS = "py.warnings"
_OUR_CODE = tuple(
    f"{Path(__file__).parents[1] / name}{os.sep}" for name in ("acinus", "app", "worker", "templates")
)
log = logging.getLogger(__name__)


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.startswith(("app.", "worker."))


def _is_kept(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR or _is_ours(record) or record.name == _WARNINGS


def _message(record: logging.LogRecord) -> str:
    """Libraries fill their messages with whatever they were handling, so theirs stay unfilled."""
    if _is_ours(record):
        return record.getMessage()
    if record.name == _WARNINGS:
        place_and_kind = re.match(r".*?:\d+: \w+", record.getMessage())
        return place_and_kind[0] if place_and_kind else "Warning"
    return re.sub(r"%(\(\w+\))?[sdr]", "…", str(record.msg).strip().partition("\n")[0])


def _frames(error: BaseException) -> list[str]:
    """Our own frames, and the last few, which are often deep in a library."""
    frames = traceback.extract_tb(error.__traceback__)
    kept = [frame for frame in frames[:-3] if frame.filename.startswith(_OUR_CODE)] + frames[-3:]
    return [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in kept[-20:]]


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An error's own words may quote a patient's data. Its type and place cannot.
            entry |= {"error": type(error).__name__, "frames": _frames(error)}
        return json.dumps(entry, ensure_ascii=False)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(_is_kept)
    logging.basicConfig(level=settings.log_level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = lambda failed: log.error("A thread failed", exc_info=failed.exc_value)
