"""Logs as one JSON object a line, with no patient data."""

import json
import logging
import traceback
from datetime import UTC, datetime

from app.settings import Settings


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.startswith(("app.", "worker."))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            # Libraries fill their messages with whatever they were handling, so theirs stay unfilled.
            "message": record.getMessage() if _is_ours(record) else str(record.msg).strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An error's own words may quote a patient's data. Its type and place cannot.
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames[-12:]]
        return json.dumps(entry)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(lambda record: record.levelno >= logging.ERROR or _is_ours(record))
    logging.basicConfig(level=settings.log_level, handlers=[handler], force=True)
